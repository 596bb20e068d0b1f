//! Examples and throwaway values fail no build and are still masked. Their twins in earnest do.

use goosy_protocol::{Confidence, Severity};

use crate::{fill, redact, rules_in};

/// Each line of `table` is `path | text`, with `⏎` for a line break, `§` for a password that a
/// person chose, and `¤` for a generated value.
#[track_caller]
fn check(gates: bool, table: &str) {
    let (chosen, generated) = (fill("Tr«a6»9", 5), fill("«h32»", 5));
    let rows = table.lines().filter_map(|row| row.trim().split_once(" | "));
    let rows = rows.flat_map(|row| ["\n", "\r\n"].map(|ending| (row, ending)));
    let wrong = rows.filter_map(|((path, text), ending)| {
        let text = text.replace('⏎', ending).replace('§', &chosen);
        let text = fill(&text.replace('¤', &generated), 5);
        let (found, redacted) = (rules_in(path, &text), redact(path, &text));
        let is_masked = [&chosen, &generated].iter().all(|it| {
            !text.contains(*it) || (!redacted.text.contains(*it) && redacted.values.contains(it))
        });
        let is_right = matches!(&found[..], [rule] if is_gating(rule) == gates);
        (!is_masked || !is_right).then(|| format!("{path} | {text} gave {found:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

fn is_gating(id: &str) -> bool {
    let rule = goosy_secrets::rules().iter().find(|it| it.id == id);
    matches!(rule.unwrap().severity, Severity::High | Severity::Critical)
        && goosy_secrets::confidence(id) != Confidence::Low
}

#[test]
fn manuals_and_api_descriptions() {
    check(
        false,
        r#"
        src/docbook/setup.xml | <para>password="§"</para>
        plugin/README | DB_PASSWORD=§
        bin/client-example.sh | API_TOKEN=¤
        api.yml | openapi: 3.1.0⏎x:⏎  example:⏎    user:⏎      password: §
        a.js | /* #swagger.body = {⏎  example: {⏎    apiKey: '¤'⏎  }⏎} */
        views/api.twig | <pre><code>curl \⏎ -H 'Authorization: Bearer ¤'</code></pre>
        a.php | <?php echo "<code>login --password=§ now</code>";
        shop.postman_collection.json | "password": "§"
    "#,
    );
    check(
        true,
        r#"
        app/documentation/db.py | password = "§"
        api.yml | openapi: 3.1.0⏎x:⏎  example:⏎    a: 1⏎  default:⏎    password: §
        sites.yml | example:⏎  password: §
        views/api.twig | <pre>a</pre><script>apiKey = '¤'</script><pre>b</pre>
        a.php | <?php echo "<pre>";⏎$password = '§';⏎echo "</pre>";
        a.php | <pre><?php $password = '§'; ?></pre>
        a.jsp | <% out.print("<pre>");⏎password = "§";⏎out.print("</pre>"); %>
        views/api.twig | <pre>ghp_«a36»</pre>
        shop.postman_collection.json | "apiKey": "¤"
    "#,
    );
}

#[test]
fn comments_and_help_texts() {
    check(
        false,
        r#"
        a.php | <?php /**⏎ * Gives {"token":"¤"}⏎ */
        a.rb | ##⏎# Sets it up:⏎#   setup(api_key: "¤")
        a.rs | /// let password = "§";
        a.sh | # For example:⏎#⏎#   DB_PASSWORD=§ ./run
        a.py | Parser(epilog="""Run it so:⏎  DB_PASSWORD='§' tool""")
        a.rb | description <<~TEXT⏎  Use amqp://app:§@queue.internal⏎TEXT
        a.php | <?php $this->setHelp(<<<'EOT'⏎  mysql -p§⏎EOT);
        a.sh | cat <<EOF >&2⏎Usage: run⏎  DB_PASSWORD=§ run⏎EOF
    "#,
    );
    check(
        true,
        r#"
        a.php | <?php /** Gives it. */ $token = "¤";
        a.js | /** amqp://app:¤@queue.internal */
        a.js | /** ghp_«a36» */
        a.rb | # The old one, of example.com:⏎# api_key = "¤"
        a.sh | # For example:⏎DB_PASSWORD=§
        a.py | run(help="a", command="tool --password=§ now")
        a.py | add_argument("--password", help="for example", default="§")
        a.rb | description <<~TEXT⏎  Connects.⏎TEXT⏎URL = "amqp://app:§@queue.internal"
        a.sh | cat <<EOF > help/.env⏎DB_PASSWORD=§⏎EOF
    "#,
    );
}

#[test]
fn files_for_tests_and_development() {
    check(
        false,
        r#"
        tox.ini | setenv =⏎  DB_PASSWORD=§
        run_tests.sh | PROXY_PASSWORD=§
        dev/seed.json | "password": "§"
        integration-tests/app.ini | cipherKey = ¤
        tools/local-dev/proxy.cfg | cookie_secret = ¤
        suite.go | func Run(t *testing.T) {⏎password := "§"
        application-local.yml | password: §
        .env.tests | APP_KEY=base64:«b43»=
        .ci/compose.yml | services:⏎  db:⏎    environment:⏎      POSTGRES_PASSWORD: ¤
        .ci/compose.yml | URL: postgres://app:¤@db/app
        package.json | "scripts": {⏎  "test:db": "DB_PASSWORD=§ jest"
    "#,
    );
    check(
        true,
        r#"
        tox.ini | setenv =⏎  DB_HOST=db.corp.net⏎  DB_PASSWORD=§
        tox.ini | setenv =⏎  API_TOKEN=¤
        ci/deploy.sh | DB_PASSWORD=§
        ci/production.yml | SECRET_KEY: ¤
        src/dev/acme/Db.java | String password = "§";
        main.go | import "testing"⏎var password = "§"
        .env.local | SECRET_KEY=¤
        .ci/job.yml | env:⏎  POSTGRES_PASSWORD: ¤
        .ci/compose.yml | URL: postgres://app:§@db.corp.net/app
        .ci/compose.yml | URL: postgres://app:¤@${HOST}/app
        compose.yml | services:⏎  db:⏎    environment:⏎      POSTGRES_PASSWORD: §
        package.json | "scripts": {⏎  "start": "DB_PASSWORD=§ node ."
    "#,
    );
}

#[test]
fn sections_and_branches_for_development() {
    check(
        false,
        r#"
        secrets.yml | development:⏎  secret_key_base: ¤
        db.js | x = {⏎  test: {⏎    db: {⏎      password: '§' } },⏎  production: {} }
        config.py | class DevConfig(Base):⏎    SECRET_KEY = "¤"
        a.properties | %dev.db.password=§
        a.rb | if Rails.env.development?⏎  log⏎  secret_key = "¤"⏎end
        a.js | let secret = '¤'⏎if (process.env.NODE_ENV === 'production') {⏎  secret = load()
    "#,
    );
    check(
        true,
        r#"
        secrets.yml | development:⏎  a: 1⏎production:⏎  secret_key_base: ¤
        secrets.yml | development: &all⏎  secret_key_base: ¤⏎production: *all
        db.yml | development:⏎  password: §⏎  host: db.corp.net
        users.yml | users:⏎  test:⏎    password: §
        config.py | class DevConfig(Base):⏎    SECRET_KEY = "¤"⏎class Live(DevConfig): pass
        a.properties | %prod.db.password=§
        a.py | if DEBUG:⏎    log()⏎else:⏎    SECRET_KEY = "¤"
        a.js | let secret = '¤'⏎if (process.env.NODE_ENV === 'production') {⏎  secure = true
    "#,
    );
}

#[test]
fn short_lived_and_embedded_databases() {
    check(
        false,
        r#"
        package.json | "db": "docker run --rm -e POSTGRES_PASSWORD=§ postgres"
        db.sh | docker run \⏎  -e MYSQL_ROOT_PASSWORD=§ \⏎  --rm mysql
        a.properties | db.url=jdbc:h2:mem:shop⏎db.username=sa⏎db.password=§
    "#,
    );
    check(
        true,
        r#"
        db.sh | docker run -d -e POSTGRES_PASSWORD=§ postgres⏎docker run --rm job
        db.sh | docker run --rm -e POSTGRES_PASSWORD=§ -v data:/data postgres
        db.sh | docker run --rm -e POSTGRES_HOST=db.corp.net -e POSTGRES_PASSWORD=§ backup
        db.sh | docker run --rm -e SMTP_PASSWORD=§ mailer
        a.properties | db.url=jdbc:h2:tcp://db/shop⏎db.username=sa⏎db.password=§
    "#,
    );
}
