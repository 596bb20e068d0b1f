//! The TOML form of a library's model. `docs/use/models.md` describes it for those who write one.

use goosy_protocol::{Confidence, RouteKind, Severity};
use serde::Deserialize;

use super::Selector;
use super::how::How;
use super::pattern::{Names, Pattern};
use super::release::Release;
use super::selector::Argument;
use super::vocabulary::Access;
use crate::class::Classes;
use crate::files::Language;
use crate::rules::RuleId;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    #[serde(default, rename = "version")]
    _version: Version,
    pub(super) language: Language,
    /// How its entries are called, where that is not over HTTP and they do not say.
    pub(super) kind: Option<RouteKind>,
    /// Words of which a project's code must hold one for a built-in file to be loaded.
    #[serde(default, rename = "mentions")]
    pub(super) _mentions: String,
    /// Words of which it must hold none.
    #[serde(default, rename = "without")]
    pub(super) _without: String,
    #[serde(default, rename = "type")]
    pub(super) types: Vec<Type>,
    #[serde(default)]
    pub(super) source: Vec<Source>,
    #[serde(default)]
    pub(super) entry: Vec<Entry>,
    #[serde(default)]
    pub(super) sink: Vec<Sink>,
    #[serde(default)]
    pub(super) flow: Vec<Flow>,
    #[serde(default)]
    pub(super) sanitizer: Vec<Sanitizer>,
    #[serde(default)]
    pub(super) guard: Vec<Guard>,
    #[serde(default)]
    pub(super) neutral: Vec<Neutral>,
    #[serde(default)]
    pub(super) check: Vec<Check>,
    #[serde(default)]
    pub(super) fill: Vec<Fill>,
    #[serde(default)]
    pub(super) access: Vec<Access>,
    /// Only a workspace's own file has these.
    #[serde(default)]
    pub(super) rule: Vec<toml::Spanned<goosy_protocol::OwnRule>>,
}

/// There is one version of the format so far.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "u32")]
struct Version;

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        (version == 1).then_some(Self).ok_or_else(|| {
            format!("version {version} needs a newer goosy; this one reads version 1")
        })
    }
}

impl File {
    /// Leaves out the rows for releases that the project does not use.
    pub(super) fn for_releases(mut self, is_used: impl Fn(&Release) -> bool) -> Self {
        self.source
            .retain(|row| row.since.as_ref().is_none_or(&is_used));
        self.sink.retain(|row| {
            row.since.as_ref().is_none_or(&is_used) && !row.until.as_ref().is_some_and(&is_used)
        });
        self
    }

    pub(super) fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let sinks = self
            .sink
            .iter()
            .flat_map(|row| row.when.iter().chain(&row.unless));
        let checks = self
            .check
            .iter()
            .flat_map(|row| row.when.iter().chain(&row.unless));
        let others = self
            .types
            .iter()
            .flat_map(|row| &row.when)
            .chain(
                self.entry
                    .iter()
                    .flat_map(|row| row.when.iter().chain(&row.unless)),
            )
            .chain(self.guard.iter().flat_map(|row| &row.when));
        sinks.chain(checks).chain(others)
    }
}

/// The matched values have the members and behaviour of other names.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Type {
    #[serde(rename = "match")]
    pub(super) names: Names,
    pub(super) is: Names,
    /// With conditions, `match` names a function, and its result has the type where they hold.
    #[serde(default)]
    pub(crate) when: Vec<Condition>,
    /// Whether it is the call's receiver that has the type from then on, where they surely hold.
    #[serde(default)]
    pub(crate) receiver: bool,
}

/// The matched values are untrusted.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    #[serde(rename = "match")]
    pub(super) names: Names,
    /// A phrase such as "the query string".
    pub(crate) what: String,
    #[serde(default)]
    pub(crate) holds: Holds,
    /// The classes that it cannot trigger.
    #[serde(default)]
    pub(crate) safe: Classes,
    /// Whether it comes from the machine's own user, and so counts only in `deep` mode.
    #[serde(default)]
    pub(crate) local: bool,
    /// The marks that it has, such as `upload`.
    #[serde(default)]
    pub(crate) adds: Classes,
    /// How likely it is to be hostile. At `low` it counts only in `deep` mode.
    pub(crate) confidence: Option<Confidence>,
    /// The most that a flaw with this data can have, where its sender is partly trusted.
    pub(crate) severity: Option<Severity>,
    /// Whether a parameter that a route names is one segment of the path, and so has no slash.
    #[serde(default)]
    pub(crate) segments: bool,
    /// Whether it is the request's path, which may start with two slashes where no route is matched.
    #[serde(default)]
    pub(crate) rooted: bool,
    /// Whether a browser sends it percent-encoded, so that it seldom holds markup.
    #[serde(default)]
    pub(crate) encoded: bool,
    /// For stored rows: whether the code's own SQL is all that writes their tables.
    #[serde(default)]
    pub(crate) tables: bool,
    /// The release from which the row holds.
    pub(super) since: Option<Release>,
    /// Whether it has passed the schemas with which the function that asks for it was registered.
    #[serde(default)]
    pub(crate) validated: bool,
    /// Whether code may mistake it for something that the server wrote: a cookie or a header.
    #[serde(default)]
    pub(crate) claimed: bool,
}

impl Source {
    /// Stands for those who call a published package.
    pub(crate) fn package_user(classes: Classes) -> Self {
        Self {
            safe: Classes::ALL - classes,
            ..Self::default()
        }
    }

    /// Stands for the callers of a function that nothing in the workspace calls.
    pub(crate) fn unknown_caller() -> Self {
        Self {
            safe: Classes::ALL - Classes::STATEMENT,
            ..Self::default()
        }
    }
}

/// The call leaves its result in an argument instead of returning it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fill {
    #[serde(rename = "match")]
    pub(super) names: Names,
    #[serde(default = "first")]
    pub(crate) arg: Selector,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Holds {
    #[default]
    Text,
    /// The page's own address, which leads elsewhere only once a part is taken out of it.
    Address,
    /// A map of strings.
    Texts,
    /// A map whose values may be nested, as in JSON.
    Objects,
    /// Records that were stored earlier, which matter only once they are shown in a page or run.
    Stored,
}

/// A library calls the project's function with these arguments.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    #[serde(default, rename = "match")]
    pub(super) names: Names,
    /// The argument that is the function. Without it, `match` names methods to be overridden.
    /// Without `match`, the one argument is what a file exports.
    pub(crate) handler: Option<Selector>,
    /// Instead of `match`: the names that the function's first parameters have by convention.
    #[serde(default)]
    pub(crate) named: Vec<String>,
    /// Packages, one of which the project must import.
    #[serde(default)]
    pub(crate) needs: Names,
    /// With `named`: the names, one of which the function must have.
    #[serde(default)]
    pub(crate) called: Names,
    /// How the types of the function's first parameters are written.
    #[serde(default)]
    pub(crate) types: Vec<Pattern>,
    /// Of the function's name.
    pub(crate) function: Option<Pattern>,
    /// Of its file's path.
    pub(crate) file: Option<Pattern>,
    /// Of the text of a file that is itself run for a request.
    pub(crate) script: Option<Pattern>,
    /// A string that stands alone in the function, or in the file that exports it.
    pub(crate) directive: Option<String>,
    /// Whether other packages must be able to call it.
    #[serde(default)]
    pub(crate) public: bool,
    /// Whether an OpenAPI document must name it as an operation.
    #[serde(default)]
    pub(crate) operation: bool,
    /// How it is called, where that differs from what its file says.
    pub(crate) kind: Option<RouteKind>,
    /// Whether it is only called back within the program, and so is no entry point.
    #[serde(default)]
    pub(crate) callback: bool,
    /// What must hold of the call that registers it.
    #[serde(default)]
    pub(crate) when: Vec<Condition>,
    /// What must not.
    #[serde(default)]
    pub(crate) unless: Vec<Condition>,
    /// The most parameters that the function can have; the library calls a longer one otherwise.
    pub(crate) arity: Option<usize>,
    /// What each parameter receives, as a name; `_` for nothing known.
    #[serde(default)]
    pub(super) params: Names,
    /// What the other parameters receive.
    #[serde(default)]
    pub(super) rest: Names,
    /// The names of the parameters that do not.
    #[serde(default)]
    pub(crate) except: Names,
    /// What its receiver is.
    #[serde(default)]
    pub(super) receiver: Names,
    /// Whether it supplies instances of the project's classes from a container, not from the request.
    #[serde(default)]
    pub(crate) injects: bool,
    /// The argument that is the schema by which it checks the first parameter.
    pub(crate) schema: Option<Selector>,
    /// The field of that parameter which has what was checked.
    pub(crate) into: Option<String>,
    /// Whether the function instead asks for what was checked, from a `validated` source.
    #[serde(default)]
    pub(crate) asks: bool,
    /// Whether the function instead checks the field of its class that the call names.
    #[serde(default)]
    pub(crate) validator: bool,
    /// Whether the library converts arguments to their declared types.
    #[serde(default)]
    pub(crate) typed: bool,
    /// A function that the library passes the handler's result to.
    #[serde(default)]
    pub(super) returns: Names,
}

impl Entry {
    /// Whether the row only says that the function is an entry point.
    pub(crate) fn gives_nothing(&self) -> bool {
        let given = [&self.params, &self.rest, &self.receiver, &self.returns];
        self.handler.is_none() && given.iter().all(|it| it.0.is_empty())
    }
}

/// Untrusted data must not reach this argument.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sink {
    #[serde(rename = "match")]
    pub(super) names: Names,
    pub(crate) rule: RuleId,
    #[serde(default = "first")]
    pub(crate) arg: Selector,
    /// Where it differs from the rule's.
    pub(crate) class: Option<Classes>,
    /// Whether data anywhere within the argument counts.
    #[serde(default)]
    pub(crate) deep: bool,
    /// Whether only data at the start of the argument counts.
    #[serde(default)]
    pub(crate) leading: bool,
    /// Whether the data must have been built into text that reads as the class's language.
    #[serde(default)]
    pub(crate) shaped: bool,
    /// Whether the argument may also be an object that a query builder made, which is safe.
    #[serde(default)]
    pub(crate) text: bool,
    /// Whether the call only makes a name, which the code may go on to check before it is used.
    #[serde(default)]
    pub(crate) early: bool,
    /// Whether the path is of a folder whose whole content is at stake, so that `..` alone counts.
    #[serde(default)]
    pub(crate) folder: bool,
    /// Whether only data that is all of the argument counts.
    #[serde(default)]
    pub(crate) alone: bool,
    /// The release from which the row holds.
    pub(super) since: Option<Release>,
    /// The release from which it does not.
    pub(super) until: Option<Release>,
    /// Whether only a request's whole map of values counts.
    #[serde(default)]
    pub(crate) whole: bool,
    /// Whether what counts is a member that an untrusted key picked, and not data itself.
    #[serde(default)]
    pub(crate) chosen: bool,
    /// Whether the code has declared the argument to be markup, whatever it holds.
    #[serde(default)]
    pub(crate) raw: bool,
    pub(crate) severity: Option<Severity>,
    pub(crate) confidence: Option<Confidence>,
    #[serde(default)]
    pub(crate) when: Vec<Condition>,
    #[serde(default)]
    pub(crate) unless: Vec<Condition>,
}

impl Sink {
    pub(crate) fn class(&self) -> Classes {
        let class = self.class.unwrap_or(self.rule.definition().class);
        if self.folder {
            class
        } else {
            class - Classes::PARENT
        }
    }
}

/// How data passes through a call.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Flow {
    #[serde(rename = "match")]
    pub(super) names: Names,
    #[serde(default)]
    pub(crate) how: How,
    /// What the call works on; the receiver by default. Its other arguments follow that one.
    #[serde(default = "receiver")]
    pub(crate) from: Selector,
    /// For a template, the maps that hold its variables, besides any named arguments. For `apply`,
    /// the list of arguments, where no receiver comes before it.
    #[serde(default)]
    pub(crate) with: Selector,
    /// For a path: whether a part that starts at the root replaces those before it.
    #[serde(default)]
    pub(crate) rooted: bool,
    /// Where these hold, what it gives is the host of an address.
    #[serde(default)]
    pub(crate) host: Vec<Condition>,
    /// Where these hold, it percent-encodes its arguments first.
    #[serde(default)]
    pub(crate) encodes: Vec<Condition>,
    /// For `pattern`, the one that it gives. For `schema`, that of the rules which allow no attack.
    pub(crate) pattern: Option<Pattern>,
    /// For `validate`, the field of the result that has the data.
    pub(crate) into: Option<String>,
    /// The classes whose escaping it undoes.
    #[serde(default)]
    pub(crate) restores: Classes,
    /// What the result is harmless for with certain arguments.
    #[serde(default)]
    pub(crate) clears: Vec<Clearing>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Clearing {
    pub(crate) classes: Classes,
    #[serde(default)]
    pub(crate) when: Vec<Condition>,
    #[serde(default)]
    pub(crate) unless: Vec<Condition>,
}

/// The result is made from an argument, and is harmless for these classes. With `=` for the
/// argument, so is what is assigned to this field of a library's value.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sanitizer {
    #[serde(rename = "match")]
    pub(super) names: Names,
    #[serde(default = "first")]
    pub(crate) arg: Selector,
    pub(crate) clears: Classes,
    /// Whether the result is harmless in SQL only between quotes.
    #[serde(default)]
    pub(crate) quoted: bool,
    /// Whether it only removes tags, so that the result is harmless in HTML only outside them.
    #[serde(default)]
    pub(crate) tags: bool,
}

/// The call's outcome shows an argument to be harmless.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Guard {
    #[serde(rename = "match")]
    pub(super) names: Names,
    #[serde(default = "first")]
    pub(crate) arg: Selector,
    #[serde(default)]
    pub(crate) on: Outcome,
    #[serde(default)]
    pub(crate) test: Test,
    /// What the argument is tested against.
    #[serde(default = "receiver")]
    pub(crate) against: Selector,
    #[serde(default = "all")]
    pub(crate) clears: Classes,
    #[serde(default)]
    pub(crate) when: Vec<Condition>,
    #[serde(default)]
    pub(crate) unless: Vec<Condition>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    #[default]
    True,
    False,
    /// The result is compared with zero, and is that.
    Zero,
    /// The call throws unless the argument passes.
    Return,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Test {
    #[default]
    Always,
    /// A pattern matches somewhere in it.
    Search,
    /// A pattern matches at its start.
    Match,
    /// A pattern matches all of it.
    Fullmatch,
    Prefix,
    /// Like `prefix`, by the whole names of folders.
    Within,
    Suffix,
    /// It is a string.
    Text,
    /// It is a list or a map.
    Structure,
    /// It is truthy, so that what its truth proves holds.
    Truth,
    /// It is a number, so that what its conversion proves holds.
    Number,
    /// It is an element or substring of the other, or the other of it.
    Contains,
    /// All its elements are the other's.
    Subset,
    /// It has one of the other's characters.
    Letters,
    /// Its type is the other.
    Type,
    /// No argument is tested: from here on, the response is harmless for these classes.
    Response,
}

/// Nothing passes from the call's arguments to its result.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Neutral {
    #[serde(rename = "match")]
    pub(super) names: Names,
    #[serde(default)]
    pub(crate) gives: Gives,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Gives {
    #[default]
    Anything,
    /// A number, boolean, date or UUID.
    Scalar,
    /// Something that is not null, such as an error.
    Present,
    /// It throws or ends the program.
    Never,
}

/// A call or setting that is a flaw whatever data reaches it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    #[serde(rename = "match")]
    pub(super) names: Names,
    pub(crate) rule: RuleId,
    pub(crate) severity: Option<Severity>,
    /// At `low` it counts only in `deep` mode.
    pub(crate) confidence: Option<Confidence>,
    /// Packages, none of which the project may import.
    #[serde(default)]
    pub(crate) lacks: Names,
    /// Whether it is instead the remedy, so that the rule's checks report nothing in its language.
    #[serde(default)]
    pub(crate) excuses: bool,
    /// Each must surely hold.
    #[serde(default)]
    pub(crate) when: Vec<Condition>,
    /// None may possibly hold.
    #[serde(default)]
    pub(crate) unless: Vec<Condition>,
}

/// A statement about an argument. Every part that is given must hold.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Condition {
    /// Instead of `arg`: of the code around the call, in which `@@` stands for the call.
    pub(crate) around: Option<Pattern>,
    #[serde(default)]
    pub(crate) arg: Selector,
    pub(crate) is: Option<Is>,
    pub(crate) matches: Option<Pattern>,
    /// Of the name of a variable, field or key that the argument shows.
    pub(crate) mentions: Option<Pattern>,
    /// Of the argument's code.
    pub(crate) written: Option<Pattern>,
    pub(crate) below: Option<i64>,
    #[serde(default, rename = "type")]
    pub(crate) types: Names,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Is {
    True,
    False,
    Absent,
    Present,
    List,
    Untrusted,
    /// Untrusted, or a number that may have been.
    Requested,
    /// A string that is written in the code.
    Constant,
    /// A number, such as a counter, an id or the time.
    Number,
    /// A pattern that can take exponential time to fail.
    Catastrophic,
    /// A Content-Security-Policy that lets an injected script run.
    Lax,
}

fn first() -> Selector {
    Selector::of(Argument::At(0))
}

fn receiver() -> Selector {
    Selector::of(Argument::Receiver)
}

fn all() -> Classes {
    Classes::ALL
}
