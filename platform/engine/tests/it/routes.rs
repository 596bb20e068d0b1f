//! The route table, and what a change takes from it.

use goosy_engine::dropped_checks;
use goosy_protocol::{CheckKind, Route};

use crate::{analyze, file};

/// Files that are written one after another, each below `--- path`.
fn routes(project: &str) -> Vec<Route> {
    let parts = project.split("--- ").filter_map(|it| it.split_once('\n'));
    analyze(&Vec::from_iter(parts.map(|(path, text)| file(path, text)))).routes
}

/// Each route as its title, its authentication and its other kinds of check.
fn table(project: &str) -> Vec<String> {
    let line = |route: &Route| {
        let kinds = CheckKind::ALL[1..].iter().filter(|it| route.has(**it));
        let kinds = String::from_iter(kinds.map(|it| format!(" {it}")));
        format!("{} {}{kinds}", route.title(), route.authentication)
    };
    let mut lines = Vec::from_iter(routes(project).iter().map(line));
    lines.sort();
    lines
}

/// The rule and route of each finding, once `old` is replaced by `new`.
fn dropped(project: &str, old: &str, new: &str) -> Vec<String> {
    assert!(project.contains(old), "{old}");
    let flaws = dropped_checks(&routes(project), &routes(&project.replace(old, new)));
    flaws
        .iter()
        .map(|it| format!("{} {}", it.rule_id, it.sink_text))
        .collect()
}

const EXPRESS: &str = r#"--- app.js
const express = require("express");
const { member, boss } = require("./gate");
const app = express();
app.use(express.json());
app.get("/about", (req, res) => res.send("about"));
app.use("/admin", member, boss);
app.get("/admin/stats", (req, res) => res.json({}));
app.use("/api/notes", member, require("./notes"));
app.get("/odd", require("gatekeeper")(), (req, res) => res.json({}));
--- gate.js
exports.member = (req, res, next) => {
  if (req.session.userId) return next();
  res.sendStatus(401);
};
exports.boss = (req, res, next) => {
  if (!req.user.isAdmin) return res.status(403).end();
  next();
};
--- notes.js
const router = require("express").Router();
const { Note } = require("models");
router.delete("/:id", async (req, res) => {
  const note = await Note.findById(req.params.id);
  if (note.writer !== req.user.id) return res.sendStatus(404);
  await note.remove();
});
module.exports = router;
"#;

#[test]
fn express_routes_have_their_mounts_and_middleware() {
    assert_eq!(
        table(EXPRESS),
        [
            "DELETE /api/notes/:id required ownership",
            "GET /about none",
            "GET /admin/stats required role",
            "GET /odd unknown"
        ]
    );
}

#[test]
fn a_check_that_is_removed_is_a_finding_wherever_the_edit_is() {
    let unowned = dropped(
        EXPRESS,
        "if (note.writer !== req.user.id) return res.sendStatus(404);",
        "",
    );
    assert_eq!(unowned, ["authorization-removed DELETE /api/notes/:id"]);
    let unmounted = dropped(EXPRESS, "\"/api/notes\", member,", "\"/api/notes\",");
    assert_eq!(unmounted, ["authentication-removed DELETE /api/notes/:id"]);
    let emptied = dropped(
        EXPRESS,
        "if (!req.user.isAdmin) return res.status(403).end();",
        "",
    );
    assert_eq!(emptied, ["authorization-removed GET /admin/stats"]);
}

#[test]
fn a_check_that_is_renamed_moved_or_replaced_is_none() {
    let moved = "function mine(user, note) { if (note.writer !== user.id) throw new Error('no'); }\n  mine(req.user, note);";
    let edits = [
        ("member", "signedIn"),
        (
            "if (note.writer !== req.user.id) return res.sendStatus(404);",
            moved,
        ),
        (
            "\"/api/notes\", member,",
            "\"/api/notes\", require(\"gatekeeper\")(),",
        ),
        ("/api/notes", "/v2/notes"),
    ];
    for (old, new) in edits {
        assert_eq!(dropped(EXPRESS, old, new), [""; 0], "{new}");
    }
}

#[test]
fn a_workspace_declares_its_own_checks_and_public_routes() {
    let model = "--- .goosy/models/own.toml\nlanguage = \"javascript\"\naccess = [{ match = \"gatekeeper\", is = \"role\" }, { route = \"/ab*\", is = \"public\" }]\n";
    let project = EXPRESS.replace("require(\"gatekeeper\")()", "gatekeeper") + model;
    assert!(table(&project).contains(&"GET /odd required role".to_owned()));
    let public = routes(&project).into_iter().filter(|it| it.declared_public);
    assert_eq!(Vec::from_iter(public.map(|it| it.route)), ["/about"]);
}

#[test]
fn python_routes_inherit_from_routers_classes_and_includes() {
    let fastapi = r#"--- main.py
from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException
def member(request):
    if not request.headers.get("Authorization"):
        raise HTTPException(401)
class Members(APIRouter):
    def __init__(self, **more):
        super().__init__(dependencies=[Depends(member)], **more)
app = FastAPI()
notes = Members(prefix="/notes")
@notes.get("/{id}")
def one(id: int): ...
@app.get("/about")
def about(): ...
app.include_router(notes, prefix="/api")
"#;
    assert_eq!(
        table(fastapi),
        ["GET /about none", "GET /api/notes/{id} required"]
    );
    let django = r#"--- shop/urls.py
from django.urls import include, path
urlpatterns = [path("shop/", include("shop.orders"))]
--- shop/orders.py
from django.contrib.auth.decorators import login_required
from django.contrib.auth.mixins import LoginRequiredMixin
from django.urls import path
from django.views import View
from models import Order
@login_required
def one(request, pk):
    return Order.objects.get(pk=pk, buyer=request.user)
class Cart(LoginRequiredMixin, View):
    def post(self, request): ...
def terms(request): ...
urlpatterns = [path("<int:pk>/", one), path("cart", Cart.as_view())]
urlpatterns += [path("terms", terms)]
"#;
    assert_eq!(
        table(django),
        [
            "/shop/<int:pk>/ required ownership",
            "/shop/terms none",
            "POST /shop/cart required"
        ]
    );
}

#[test]
fn rest_framework_s_defaults_hold_only_for_its_own_views() {
    let django = r#"--- settings.py
REST_FRAMEWORK = {"DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"]}
--- urls.py
from django.urls import path
from rest_framework.permissions import AllowAny
from rest_framework.views import APIView
class Notes(APIView):
    def get(self, request): ...
class Terms(APIView):
    permission_classes = [AllowAny]
    def get(self, request): ...
def about(request): ...
urlpatterns = [path("notes", Notes.as_view()), path("terms", Terms.as_view()), path("about", about)]
"#;
    assert_eq!(
        table(django),
        ["/about none", "GET /notes required", "GET /terms none"]
    );
}

#[test]
fn middleware_around_go_s_own_router_guards_all_of_it() {
    let go = r#"--- main.go
package main
import "net/http"
func members(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
func notes(w http.ResponseWriter, r *http.Request) {}
func main() {
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /notes/{id}", notes)
	http.ListenAndServe(":80", members(mux))
}
"#;
    assert_eq!(table(go), ["PUT /notes/{id} required"]);
}

#[test]
fn a_decorator_above_the_route_s_own_guards_nothing() {
    let flask = r#"--- app.py
from flask import Flask
from flask_login import login_required
app = Flask(__name__)
@login_required
@app.route("/above")
def above(): ...
@app.route("/below", methods=["POST"])
@login_required
def below(): ...
"#;
    assert_eq!(table(flask), ["GET /above none", "POST /below required"]);
}

#[test]
fn the_first_of_spring_s_matchers_decides() {
    let spring = r#"--- Shop.java
import org.springframework.web.bind.annotation.*;
@RestController @RequestMapping("/shop")
class Shop {
    @GetMapping("/items/{id}") String item(@PathVariable long id) { return ""; }
    @DeleteMapping("/items/{id}") void drop(@PathVariable long id) {}
    @GetMapping("/cart") String cart() { return ""; }
    Object chain(HttpSecurity http) {
        return http.authorizeHttpRequests(a -> a
            .requestMatchers(HttpMethod.GET, "/shop/items/**").permitAll()
            .requestMatchers("/shop/items/*").hasRole("CLERK")
            .anyRequest().authenticated());
    }
}
"#;
    assert_eq!(
        table(spring),
        [
            "DELETE /shop/items/{id} required role",
            "GET /shop/cart required",
            "GET /shop/items/{id} none"
        ]
    );
}

#[test]
fn rails_routes_have_their_resources_filters_and_skips() {
    let rails = r#"--- config/routes.rb
Rails.application.routes.draw do
  namespace :desk do
    resources :notes, only: [:index, :destroy] do
      member { post :pin }
    end
  end
end
--- app/controllers/application_controller.rb
class ApplicationController < ActionController::Base
  before_action :members_only
  private
  def members_only
    redirect_to login_path unless current_user
  end
end
--- app/controllers/desk/notes_controller.rb
class Desk::NotesController < ApplicationController
  skip_before_action :members_only, only: :index
  def index; end
  def pin; end
  def destroy
    current_user.notes.find(params[:id]).destroy
  end
end
"#;
    assert_eq!(
        table(rails),
        [
            "DELETE /desk/notes/:id required ownership",
            "GET /desk/notes none",
            "POST /desk/notes/:id/pin required"
        ]
    );
}

#[test]
fn groups_lend_their_prefixes_and_middleware() {
    let laravel = r#"--- routes/api.php
<?php
use Illuminate\Support\Facades\Route;
Route::get('/about', function () { return 1; });
Route::middleware('auth:sanctum')->prefix('desk')->group(function () {
    Route::post('/notes', function () { return 1; })->middleware('can:write');
});
"#;
    assert_eq!(
        table(laravel),
        ["GET /api/about none", "POST /api/desk/notes required role"]
    );
    let gin = r#"--- main.go
package main
import "github.com/gin-gonic/gin"
func member(c *gin.Context) {
	if c.GetHeader("Authorization") == "" {
		c.AbortWithStatus(401)
		return
	}
}
func notes(g *gin.RouterGroup) { g.POST("/notes", func(c *gin.Context) {}) }
func main() {
	r := gin.Default()
	r.GET("/about", func(c *gin.Context) {})
	desk := r.Group("/desk")
	desk.Use(member)
	notes(desk)
}
"#;
    assert_eq!(table(gin), ["GET /about none", "POST /desk/notes required"]);
}

#[test]
fn global_middleware_covers_the_paths_that_it_names() {
    let next = r#"--- package.json
{"dependencies": {"next": "15"}}
--- middleware.ts
import { NextResponse } from "next/server";
export function middleware(request) {
  if (request.nextUrl.pathname.startsWith("/desk/help")) return NextResponse.next();
  if (!request.cookies.get("session")) return NextResponse.redirect("/login");
}
export const config = { matcher: ["/desk/:path*"] };
--- app/(main)/desk/[id]/route.ts
export async function DELETE(request) {}
--- app/desk/help/route.ts
export async function GET(request) {}
--- app/about/route.ts
export async function GET(request) {}
"#;
    assert_eq!(
        table(next),
        [
            "DELETE /desk/[id] required",
            "GET /about none",
            "GET /desk/help none"
        ]
    );
    let nest = r#"--- notes.ts
import { Controller, Get, Post, UnauthorizedException } from "@nestjs/common";
class Members {
  canActivate(context) {
    const request = context.switchToHttp().getRequest();
    if (!request.headers.authorization) throw new UnauthorizedException();
    return true;
  }
}
@Controller("notes")
export class Notes {
  @Public() @Get() all() {}
  @Post(":id") pin() {}
}
export function start(app) {
  app.setGlobalPrefix("v1");
  app.useGlobalGuards(new Members());
}
"#;
    assert_eq!(
        table(nest),
        ["GET /v1/notes none", "POST /v1/notes/:id required"]
    );
}

#[test]
fn a_flaw_says_whether_a_sign_in_stands_before_it() {
    let text = r#"import os
from flask import Flask, request
from flask_login import login_required
app = Flask(__name__)
@app.get("/open")
def anyone(): os.system(request.args["a"])
@app.get("/closed")
@login_required
def members(): os.system(request.args["a"])
"#;
    let analysis = analyze(&[file("app.py", text)]);
    let commands = analysis
        .flaws
        .iter()
        .filter(|it| it.rule_id == "command-injection");
    assert_eq!(
        Vec::from_iter(commands.map(|it| it.unauthenticated)),
        [true, false]
    );
    assert_eq!(analysis.routes[0].reaches, ["command"]);
}

#[test]
fn a_router_that_is_mounted_from_a_list_has_its_prefix() {
    let router = |name: &str| {
        format!(
            "--- {name}.js\nconst router = require('express').Router();\n\
             router.get('/{name}', (req, res) => res.json([]));\nmodule.exports = router;\n"
        )
    };
    let app = r#"--- app.js
const app = require("express")();
const notes = require("./notes"), tags = require("./tags"), files = require("./files");
const parts = [{ path: "/v1", route: notes }, { path: "/v2", route: tags }];
parts.forEach((part) => app.use(part.path, part.route));
for (const router of [files]) app.use("/shared", router);
"#;
    let project = [
        app.to_owned(),
        router("notes"),
        router("tags"),
        router("files"),
    ]
    .concat();
    assert_eq!(
        table(&project),
        [
            "GET /shared/files none",
            "GET /v1/notes none",
            "GET /v2/tags none"
        ]
    );
}

#[test]
fn a_script_has_the_checks_of_those_that_it_includes() {
    let project = r#"--- gate.php
<?php
if (!isset($_SESSION['user'])) { header('Location: /login.php'); exit; }
--- layout.php
<?php echo '<html>';
--- notes.php
<?php
require_once __DIR__ . '/gate.php';
echo htmlspecialchars($_GET['q']);
--- search.php
<?php
require 'layout.php';
echo htmlspecialchars($_GET['q']);
"#;
    assert_eq!(table(project), ["/notes.php required", "/search.php none"]);
}

#[test]
fn a_method_that_is_handed_on_is_that_of_its_object_s_class() {
    let go = r#"--- main.go
package main
import "github.com/labstack/echo/v4"
type Notes struct{}
type Tags struct{}
type Server struct{ tags *Tags }
func NewNotes() *Notes { return &Notes{} }
func (n *Notes) List(c echo.Context) error { return nil }
func (t *Tags) List(c echo.Context) error {
	if c.Request().Header.Get("Authorization") != token { return echo.ErrUnauthorized }
	return nil
}
func (s *Server) List(c echo.Context) error { return nil }
func (s *Server) Register(g *echo.Group, given *Tags) {
	g.GET("/own", s.List)
	g.GET("/field", s.tags.List)
	g.GET("/given", given.List)
}
func main() {
	e, notes := echo.New(), NewNotes()
	e.GET("/made", notes.List)
	server := &Server{tags: &Tags{}}
	server.Register(e.Group("/v1"), &Tags{})
}
"#;
    assert_eq!(
        table(go),
        [
            "GET /made none",
            "GET /v1/field required",
            "GET /v1/given required",
            "GET /v1/own none"
        ]
    );
    let javascript = r#"--- app.js
const app = require("express")();
class Open { list(req, res) { res.json([]); } }
class Shut { list(req, res) { if (!req.user) return res.sendStatus(401); res.json([]); } }
const a = new Open(), b = new Shut();
app.get("/open", a.list);
app.get("/shut", b.list.bind(b));
"#;
    assert_eq!(table(javascript), ["GET /open none", "GET /shut required"]);
}

#[test]
fn a_key_that_is_compared_with_the_server_s_is_a_sign_in() {
    let project = r#"--- app.js
const app = require("express")();
app.get("/key", (req, res) => {
  if (req.headers["x-api-key"] !== process.env.KEY) return res.sendStatus(401);
  res.json([]);
});
app.get("/unheeded", (req, res) => {
  if (req.headers["x-api-key"] !== process.env.KEY) console.log("no key");
  res.json([]);
});
--- app.py
import flask, os
app = flask.Flask(__name__)
@app.get("/bearer")
def bearer():
    if flask.request.headers.get("Authorization") != "Bearer " + os.environ["KEY"]:
        flask.abort(401)
    return []
"#;
    assert_eq!(
        table(project),
        [
            "GET /bearer required",
            "GET /key required",
            "GET /unheeded none"
        ]
    );
}

#[test]
fn a_conditional_expression_that_refuses_is_a_check() {
    let project = r#"--- app.js
const app = require("express")();
const member = (req, res, next) => (req.user ? next() : res.sendStatus(401));
const greeter = (req, res, next) => (req.user ? next() : next("route"));
app.get("/own", member, (req, res) => res.end());
app.get("/any", greeter, (req, res) => res.end());
"#;
    assert_eq!(table(project), ["GET /any none", "GET /own required"]);
}
