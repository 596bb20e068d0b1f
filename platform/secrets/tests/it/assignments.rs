//! Secrets that only their place marks, and the many things that resemble them.

use crate::{fill, redact, rules_in};

/// Each line of `table` is `path | text`, with `⏎` for a line break.
#[track_caller]
fn check(expected: &[&str], table: &str) {
    let rows = table.lines().filter_map(|row| row.trim().split_once(" | "));
    let wrong = rows.filter_map(|(path, text)| {
        let text = fill(&text.replace('⏎', "\n"), 5);
        let found = rules_in(path, &text);
        (found != expected).then(|| format!("{path} | {text} gave {found:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn passwords() {
    check(
        &["hardcoded-password"],
        r#"
        a.py | password = "Tr«a6»_9"
        a.py | connect(host=h, password='Tr«a6»!9')
        a.py | DB_PASSWORD: str = "«a24»"
        a.py | if password == "Tr«a6»9":
        a.py | # don't commit: db_pass = 'Tr«a6»9'
        a.py | dsn = "host=db user=app password=Tr«a6»9 sslmode=require"
        a.py | pw = os.getenv("DB_PASSWORD", "Tr«a6»9")
        a.js | { "password": "Tr«a6»9", }
        a.js | const adminPassword =⏎  "«a30»";
        a.js | password = "pä«a6»9"
        a.go | dbPassword := "Tr«a6»9"
        a.php | 'password' => 'Tr«a6»9',
        a.cs | "Server=db;User Id=sa;Password=Tr«a6»9;"
        a.xml | <password>Tr«a6»9</password>
        web.config | <add key="SmtpPassword" value="Tr«a6»9" />
        a.yml | password: Tr«a6»9  # rotate
        a.yml | - name: DB_PASSWORD⏎  value: Tr«a6»9
        a.yml | - POSTGRES_PASSWORD=Tr«a6»9
        a.yml | PASSWORD: ${DB_PASSWORD:-Tr«a6»9}
        a.properties | spring.datasource.password=Tr«a6»9
        .env | export PGPASSWORD=Tr«a6»9
        .env | DB_PASSWORD = "Tr«a6»9"
        .netrc | machine git.internal login ci password Tr«a6»9
        Dockerfile | ENV DB_PASSWORD=Tr«a6»9
        src/contest/latest.py | password = "Tr«a6»9"
        config/env/production.js | password: "Tr«a6»9"
        src/com/example/Db.java | String password = "Tr«a6»9";
    "#,
    );
    check(
        &["default-password"],
        r#"
        a.py | connect(user="root", password="admin")
        compose.yml | POSTGRES_PASSWORD: postgres
        a.py | URL = "postgres://app:Tr«a4»9@localhost/app"
    "#,
    );
}

#[test]
fn a_name_alone_makes_no_secret() {
    check(
        &[],
        r#"
        a.vue | <Dialog :secret="item" />
        a.html | <app-dialog [secret]="item"></app-dialog>
        routes.rb | match "/account/new_password" => "accounts#new_password"
        a.ts | enum Card { MetroPass = "«h8»-«h4»-«h4»-«h4»-«h12»" }
        a.html | <a href="https://shop.example/?a=1&amp;SubscriptionId=AKIA«U16»">
    "#,
    );
    check(
        &["hardcoded-password"],
        r#"a.ts | const metroPass = "«h8»-«h4»-«h4»-«h4»-«h12»""#,
    );
    check(&["aws-access-key-id"], "a.sh | export KEY_ID=AKIA«U16»");
}

#[test]
fn what_only_ci_tests_or_development_use_is_a_sample() {
    check(
        &["sample-credential"],
        "
        .github/workflows/test.yml | POSTGRES_PASSWORD: postgres
        .github/workflows/ci.yml | SECRET_KEY: «h64»
        .env.test | SECRET_KEY=«h64»
        a.py | if DEBUG:⏎    SECRET_KEY = \"«h64»\"
        a.go | secret := \"«h64»\"⏎if !mode.Demo {⏎secret = stored
        compose.dev.yml | DB_PASSWORD: Tr«a6»9
        .gitlab-ci.yml | DATABASE_URL: postgres://app:Tr«a4»9@postgres/app
    ",
    );
    check(
        &["hardcoded-password"],
        "
        .github/workflows/deploy.yml | DB_PASSWORD: Tr«a6»9
        compose.dev.yml | DB_PASSWORD: 7«a24»
    ",
    );
    check(
        &["hardcoded-signing-key"],
        r#"
        a.py | if not DEBUG:⏎    SECRET_KEY = "«h64»"
        a.py | SECRET_KEY = "«h64»"⏎if not DEBUG:⏎    SECURE = True
    "#,
    );
    check(&[], r#"a.ts | [Brand.OnePassword]: "1Password","#);
}

#[test]
fn signing_keys() {
    check(
        &["hardcoded-signing-key"],
        r#"
        a.py | SECRET_KEY = "just_some_words"
        a.py | app.config["SECRET_KEY"] = "«h32»"
        a.py | app.secret_key = b'_5#«a4»"«a5»\n\xec]/'
        a.py | SECRET_KEY = os.environ.get("SECRET_KEY", "«a32»")
        a.py | SECRET_KEY = os.environ.get("SECRET_KEY") or "«a32»"
        a.js | session({ secret: 'purple monkey' })
        a.js | cookieSecret: "the_cookie_secret_key_here",
        a.js | cryptoKey: "a_key_for_crypto",
        a.ts | const key = process.env.JWT_SECRET ?? "«a12»";
        a.yml | secret_key_base: «h64»
    "#,
    );
    check(
        &["placeholder-signing-key"],
        r#"
        a.py | SECRET_KEY = 'development key'
        a.js | jwtSecret: "your-secret-here"
        .env | JWT_SECRET=changeme
    "#,
    );
}

#[test]
fn tokens() {
    check(
        &["hardcoded-token"],
        r#"
        a.js | zapApiKey: "«l26»",
        a.js | headers: { "X-API-Key": "«h32»" }
        a.py | client_secret = "«u40»"
        a.py | get("https://api.internal/v1?api_key=«a32»&q=1")
        a.json | "accessToken": "«h8»-«h4»-«h4»-«h4»-«h12»"
        .npmrc | //registry.internal/:_authToken=«a40»
        .docker/config.json | "auth": "«a40»"
    "#,
    );
    check(
        &["authorization-header"],
        r#"
        a.py | headers = {"Authorization": "Bearer «a40»"}
        a.sh | curl -H 'Authorization: Basic «a26»=='
    "#,
    );
    check(
        &["url-credentials"],
        r#"
        a.py | URL = "postgres://app:Tr«a6»9@db.internal:5432/app"
        a.js | connect("mongodb+srv://app:p@«a6»9@cluster.internal/app")
        .env | REDIS_URL=redis://:«a24»@cache:6379
        README.md | amqp://app:«a24»@queue.internal
    "#,
    );
}

#[test]
fn samples_are_told_by_convention() {
    check(
        &["sample-credential"],
        r#"
        tests/login.py | password = "Tr«a6»9"
        app/test_login.py | password = "Tr«a6»9"
        src/login.spec.ts | const apiKey = "«a32»"
        docs/config.rst | SECRET_KEY = '«h64»'
        README.md | Authorization: Bearer «a40»
        examples/app.js | secret: '«a20»'
        .env.example | API_KEY=«a32»
        test/a.js | eyJ«u33».eyJ«u40».«u43»
    "#,
    );
    check(
        &[],
        r#"
        tests/a.py | app.secret_key = "secret_key"
        examples/app.js | secret: 'purple monkey'
        .env.example | JWT_SECRET=changeme
    "#,
    );
}

#[test]
fn references_placeholders_and_hashes_are_quiet() {
    check(
        &[],
        r#"
        a.py | password = os.environ["DB_PASSWORD"]
        a.py | password = request.form.get("password", "")
        a.py | password = f"{prefix}-9-{suffix}"
        a.py | password = ""
        a.py | api_key = "<your-api-key>"
        a.py | api_key = "YOUR_API_KEY_HERE"
        a.py | SECRET_KEY_NAME = "«a20»"
        a.py | secret = "projects/1/secrets/db"
        a.py | PASSWORD = "DB_PASSWORD"
        a.py | password = "$2b$10$«a53»"
        a.py | password = "pbkdf2:sha256:600000$«a16»$«h64»"
        a.py | password_hash = "«a40»"
        a.py | URL = f"postgres://{user}:{password}@{host}/app"
        a.py | URL = "postgres://user:password@db.internal/app"
        a.py | URL = "postgres://%s:%s@db.internal/app"
        a.js | url = `redis://:${process.env.PASS}@cache.internal`
        a.js | url = "https://host.internal:8080/@scope/name"
        a.js | const token = process.env.TOKEN
        a.js | stripeApiKey: "pk_live_«a24»"
        a.js | tokenAddress = "0x«h40»"; token = "0x«h40»"
        a.js | nextPageToken: "«a30»"
        a.js | cacheKey = "«h32»"
        a.js | token: "punctuation.definition.string.begin"
        a.js | token = "ThisIsAVeryLongIdentifierV2"
        a.js | "Authorization": "Bearer " + token
        a.yml | token: ${{ secrets.DEPLOY_TOKEN }}
        a.yml | password: !vault |
        a.yml | password: "{{ db_password }}"
        a.yml | secret: tls-certificate
        a.yml | id-token: write
        a.sh | PASSWORD=$(cat /run/secrets/db)
        a.sh | PASSWORD="$1"
        a.sh | OLD_PWD=/srv/app2
        .env | DB_PASSWORD=
        .env | DB_PASSWORD=⏎PORT=5432x1
        .env | API_KEY=xxxxxxxxxxxxxxxxxxxxxxxx
        package.json | "pbkdf2-password": "1.2.1",
        package.json | "generate-password": "^1.7.0-beta.1",
        package-lock.json | "parse-passwd": "^1.0.0"
        package.json | "cookie-secret": "~2.0.0",
    "#,
    );
}

#[test]
fn labels_and_schemas_are_quiet() {
    check(
        &[],
        r#"
        a.js | password: "Password"
        a.js | password: "Enter your password"
        a.js | password: "Mot de passe"
        a.js | password: "Contraseña"
        a.js | password: "密码"
        a.js | password: "Password*"
        a.js | password: "********"
        a.js | password: "required|min:8"
        a.js | password: 'string'
        a.js | password: '#login-password'
        a.js | RESET_PASSWORD = "/auth/reset2"
        a.js | UPDATE_PASSWORD = "user/UPDATE_PASSWORD"
        a.js | type = hidden ? "password" : "plain"
        a.js | secret: "Keep this safe."
        a.ts | enum Kind { Secret = "secret", Password = "password" }
        a.html | <label for="password">Password:</label>
        locales/de.json | "password": "kennwort"
    "#,
    );
}

/// Masking any of these would hide code, and the injection in it, from the engine.
#[test]
fn code_between_two_strings_is_no_value() {
    check(
        &[],
        r#"
        a.py | run("SELECT 1 WHERE password='" + form.get("p1", "") + "'")
        a.py | run('SELECT 1 WHERE password="'+p1+'"')
        a.py | run("SELECT 1 WHERE password='%s'" % p1)
        a.py | run(f"SELECT 1 WHERE password='{args['p1']}'")
        a.py | run("""SELECT 1⏎WHERE password='""" + p1 + """'""")
        a.py | print("secret:", eval(p1), "done")
        a.py | url = "/login?password="+p1+"&next=1"
        a.py | if password:⏎    "Documented."
        a.js | run(`SELECT 1 WHERE password='${req.body.p1}'`)
        a.js | run("a=1&\⏎secret="+eval(p1)+"&b")
        a.js | flags = a&password==p1x2y3z
    "#,
    );
}

#[test]
fn a_translation_is_no_secret_unless_it_is_generated() {
    check(
        &[],
        r#"
        src/Languages/pt-BR/forms.php | <?php return ['map_secret_key' => 'chave do mapa'];
        res/messages_de.properties | login.password=kennwort
        ui/strings.fr.yml | signing_key: clé de signature
    "#,
    );
    check(
        &["hardcoded-signing-key"],
        r#"
        src/Languages/pt-BR/forms.php | <?php return ['map_secret_key' => '«h40»'];
        src/Languages/Client.php | <?php return ['map_secret_key' => 'purple monkey'];
        src/messages.py | SECRET_KEY = 'purple monkey'
    "#,
    );
}

#[test]
fn a_commands_password_is_the_value_of_its_option() {
    check(
        &[],
        r#"
        a.rb | run "mysqldump -u #{user} --password='#{word}' shop"
        a.sh | mysqladmin --password="${WORD}" ping
        a.sh | mysqladmin -p"$WORD" ping
        a.sh | mysql --port=3306 --protocol=tcp shop
        a.php | <?php exec("mysql --password=$db_word shop");
        a.js | exec("mysql -p"+word1+" shop")
        a.xml | <kbd>openssl rsa -passin pass:PASSWORD</kbd>
    "#,
    );
    check(
        &["hardcoded-password"],
        r#"
        a.rb | run "mysqldump -u #{user} --password='Tr«a6»9' shop"
        a.sh | mysqladmin -p"Tr«a6»9" ping
        a.sh | mysql -pTr«a6»9
        a.sh | mysql --port=3306 -pTr«a6»9 shop
        a.xml | <exec>openssl rsa -passin pass:Tr«a6»9</exec>
    "#,
    );
    let masked = redact("a.sh", "mysql --password=otter shop").text;
    assert_eq!(masked, "mysql --password=XXXXX shop");
}

#[test]
fn other_notations_are_quiet_and_their_twins_are_not() {
    check(
        &[],
        r#"
        a.yml | secret: '%app.signing_secret%'
        a.conf | uwsgi_pass backend1:9000;
        a.ini | db_pass = unix:/run/agent1.sock
        a.php | <?php const BY_PASSWORD = 'urn:acme:login:2.0:Password';
        a.yml | passwd: 1:4.13.0-1deb12
        A.java | String KEY_PASSWORD = "WEB-INF/store-password";
        a.json | "auth": "ops:$2y$10$«a53»"
        a.php | <p>@field(['name' => 'password', 'hint' => 'min-8'])</p>
        a.php | <?php $secret_key = 'mail' . setting('salt');
        a.php | <?php $db_pass = 'PGPASSWORD=' . quote($word);
        a.sh | echo ${DB_PASSWORD:+is-given}
        a.py | row["password"] = "**hidden**"
        a.rb | '<Account password=[FILTERED]>'
        a.ejson | "db_password": "EJ[1:«b43»=:«b32»:«b40»]"
        a.go | help := "as in amqp://[USER[:WORD]@]HOST"
        a.yml.erb | - valueFrom:⏎    key: db_password⏎- name: ZONE⏎  value: "north-12"
        a.js | const REDACTED_TOKEN = "«h32»"
        a.py | API_KEY = "a1-key1,b2-key2,c3d-key3"
    "#,
    );
    check(
        &["hardcoded-password"],
        r#"
        a.conf | db_pass Tr«a6»9;
        .env | PROXY_PASS=Tr«a6»9
        a.yml | password: '%Tr«a6».9%'
        a.yml | passwd: 1.4.Tr«a6»9
        A.java | String KEY_PASSWORD = "Tr«a6»9/store-password";
        a.xml | <field name="password" hint="min-8">Tr«a6»9</field>
        a.php | <?php $db_pass = 'Tr«a6»9' . $year;
        A.java | @Value("${db.password:+Tr«a6»9}")
        a.py | row["password"] = "**hidden42**"
        a.ejson | "db_password": "EJ«a12»9"
        a.yml.erb | - name: db_password⏎  value: "Tr«a6»9"⏎- name: ZONE
        a.yml.erb | - name: db_password⏎  values:⏎  - value: "Tr«a6»9"
    "#,
    );
    check(
        &["hardcoded-token"],
        r#"
        a.json | "auth": "ops:«a40»"
        a.js | const UNREDACTED_TOKEN = "«h32»"
        a.py | API_KEY = "«h32»,b2-key2"
        .env | APP_KEY=base64:«b43»=
    "#,
    );
    check(
        &["hardcoded-signing-key"],
        r#"
        a.php | <?php $secret_key = 'mail' . 'room';
    "#,
    );
}
