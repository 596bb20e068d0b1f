//! Any generated value, in any structure that binds it, is reported and masked; and code is not.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use goosy_protocol::RelPath;
use goosy_secrets::Known;

use crate::{fill, redact, rules_in};

/// `§` is the value, and `⏎` a line break.
const SHAPES: &str = include_str!("shapes.txt");

fn rows(table: &str) -> impl Iterator<Item = (&str, String)> {
    let rows = table.lines().filter_map(|row| row.trim().split_once(" | "));
    rows.map(|(path, text)| (path, text.replace('⏎', "\n")))
}

fn check(tables: &[&str], values: &[&str], seeds: u8) {
    let mut wrong = Vec::new();
    for (path, shape) in tables.iter().flat_map(|it| rows(it)) {
        for (value, seed) in values
            .iter()
            .flat_map(|it| (0..seeds).map(move |n| (it, n)))
        {
            let (value, ending) = (fill(value, seed), ["\n", "\r\n"][usize::from(seed % 2)]);
            let text = shape.replace('§', &value).replace('\n', ending);
            let found = rules_in(path, &text);
            let masked = redact(path, &text).text;
            let is_hidden = ['X', 'x'].map(|it| it.to_string().repeat(value.chars().count()));
            let is_hidden = is_hidden.map(|mask| shape.replace('§', &mask).replace('\n', ending));
            if found.len() != 1 || !is_hidden.contains(&masked.to_string()) {
                wrong.push(format!("{path} | {text} gave {found:?}: {masked}"));
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_generated_value_is_found_in_every_structure() {
    check(&[SHAPES], &["Tr«a6»9", "«a12»7q«a18»", "«h64»"], 12);
}

#[test]
fn a_password_may_hold_spaces_braces_and_slashes() {
    let whole = r#"
        a.py | password = "§"
        a.yml | password: §  # rotate
        a.yml | password: |⏎  §⏎port: 1
        .env | DB_PASSWORD=§
        a.properties | db.password = §
        a.java | db.setPassword("§");
        Dockerfile | ENV DB_PASSWORD §
    "#;
    let values = ["Tr{«l3»}9«a4»", "horse/«l5»7", "Tr«a5»9 «l4»7"];
    check(&[whole], &values, 8);
    check(&[whole], &["purple monkey dishwasher"], 1);
    let url = "a.py | URL = 'postgres://app:§@db.internal/app'";
    check(&[url], &["Tr«a6»/9«a8»"], 8);
}

#[test]
fn a_generated_value_is_found_where_a_chosen_one_would_be_unsure() {
    let table = r#"
        a.py | PASSWORDS = {"admin": "§", "guest": None}
        a.js | const apiKeys = [⏎  '§',⏎];
        a.php | <?php $secrets = array('old' => '§');
        a.js | app.use(session({ secret: ["§"] }))
        a.py | # password: §
        requirements.txt | git+https://§@git.internal/a.git
    "#;
    check(&[table], &["«a12»7q«a18»", "«h64»"], 8);
    let refused = "COMMON_PASSWORDS = ['Password123', 'letmein']\ntokens = ['if', 'else']\n";
    assert_eq!(rules_in("a.py", refused), [""; 0]);
    assert!(redact("a.py", refused).text.ends_with("['if', 'else']\n"));
}

#[test]
fn every_key_of_djangos_generator_is_found() {
    let settings = "a.py | SECRET_KEY = '§'\n.env | SECRET_KEY=§";
    let edges = [
        "«j50»",
        ")«j48»(",
        "«j20»$(«j28»",
        "^«j48»$",
        "«j9»***«j38»",
    ];
    check(&[settings], &edges, 120);
}

#[test]
fn the_values_of_a_kubernetes_secret_are_masked_and_judged_decoded() {
    let encoded = |text: &str| BASE64_STANDARD.encode(fill(text, 1));
    let (url, plain) = (
        encoded("postgres://a:Tr«a8»9@db.internal/a"),
        encoded("shop"),
    );
    let text = format!(
        "kind: ConfigMap\ndata:\n  name: shop\n---\ndata:\n  url: {url}\n  user: \"{plain}\"\nkind: Secret\n"
    );
    assert_eq!(rules_in("a.yaml", &text), ["url-credentials"]);
    let masked = redact("a.yaml", &text).text;
    assert!(!masked.contains(&url) && !masked.contains(&plain) && masked.contains("name: shop"));
}

#[test]
fn what_is_sealed_or_an_example_in_a_docstring_fails_no_build() {
    let sealed =
        "kind: SealedSecret\nspec:\n  encryptedData:\n    user: a\n    password: Ag«b90»\n";
    assert_eq!(rules_in("a.yaml", &fill(sealed, 1)), [""; 0]);
    let url = "postgres://scott:Tr«a4»9@db.host.net/a";
    for (path, text, rule) in [
        (
            "a.py",
            "def f():\n    \"\"\"Such as URL\"\"\"",
            "sample-credential",
        ),
        ("a.js", "/**\n * Such as URL\n */", "sample-credential"),
        ("a.py", "connect(\n    \"\"\"URL\"\"\")", "url-credentials"),
        ("a.py", "# URL", "url-credentials"),
    ] {
        assert_eq!(rules_in(path, &fill(&text.replace("URL", url), 1)), [rule]);
    }
}

#[test]
fn what_may_be_a_secret_is_masked_without_being_reported() {
    let table = r#"
        a.py | password = "§SuperSecretThing§"
        a.py | password = "§the one for the door§"
        a.js | const K = '§abcdef§';⏎jwt.sign(claims, K)
        a.php | define('K', '§abcdef§');⏎hash_hmac('sha256', $text, K);
        a.js | apiKey: "§abcdefgh1234§"
    "#;
    for (path, shape) in rows(table) {
        let (text, value) = (shape.replace('§', ""), shape.split('§').nth(1).unwrap());
        assert_eq!(rules_in(path, &text), [""; 0], "{text}");
        assert!(!redact(path, &text).text.contains(value), "{text}");
    }
}

#[test]
fn masking_never_touches_code() {
    let table = r#"
        a.php | <?php query("SELECT 1 WHERE password='$pass1'");
        a.php | <?php query("SELECT 1 WHERE password='$_POST[password]'");
        a.php | <?php query("SELECT 1 WHERE password='{$_POST['p1']}' AND a=1");
        a.php | <?php query("SELECT 1⏎ WHERE password = '$form->pass1'");
        a.php | <p>It's</p><?php query(<<<SQL⏎ WHERE password = '%$pass1%'⏎SQL);
        a.php | <?php query("SELECT 1 WHERE password=\"$pass1\"");
        a.php | <?php connect("mysql://app:$pass1@db.internal/app");
        a.php | <?php $password = "$first1$second2";
        a.php | <?php system("echo $pass1 | docker login --password-stdin");
        a.php | <?php $passwords = ['a' => "$first1$second2"];
        a.rb | password = %Q(#{params[:pass1]})
        a.py | user, password = name1, form1["pass1"]
        a.py | user, password = "Tr0ub4dor", form1
        a.go | user, password := "Tr0ub4dor", form1
        a.py | # password = sha256(form1.pass1)
        a.php | <?php system("curl -u admin:$pass1 host");
        a.php | <?php system("redis-cli -a $pass1 ping");
        a.php | <?php header("Basic " . base64_encode("app:$pass1"));
        a.php | <?php hash_hmac('sha256', $text, "$key1");
        a.py | run("SELECT 1 WHERE password='a1{p1}'".format(p1=p1))
        a.py | run(f"""SELECT 1⏎WHERE password='{p1}ab12'""")
        a.py | run("tool --password " + p1 + " --user a")
        a.java | run("SELECT 1 WHERE password=\"" + pass1 + "\"");
        a.java | getConnection(url, user, form.get("pass12"));
        a.js | fields = [{ name: 'password', value: form.pass1 }]
        a.py | run("CREATE USER a WITH PASSWORD '" + pass1x + "' LOGIN")
        a.py | run(["tool", "--password", pass1x, "--user", "a"])
        a.yml | password:⏎  min_length: 12⏎  history1: 5
        a.js | jwt.sign(claims, `${prefix}1`)
        a.yml | - name: DB_PASSWORD⏎  valueFrom: {}⏎- name: PORT⏎  value: port5432
    "#;
    for (path, text) in rows(table) {
        assert_eq!(redact(path, &text).text, text);
    }
    let mixed = "<?php query(\"SELECT 1 WHERE password='Tr0ub4dor$pass1'\");";
    assert_eq!(rules_in("a.php", mixed), ["hardcoded-password"]);
    assert!(redact("a.php", mixed).text.contains("'XXXXXXXXX$pass1'"));
}

#[test]
fn a_known_value_is_masked_where_it_recurs_but_not_as_a_name() {
    let value = fill("Tr«a6»9", 1);
    let code = format!("# was {value}.\nlogin('{value}')\n{value}.run({value}, '{value}2')\n");
    let mask = "X".repeat(value.len());
    let expected = code.replacen(&value, &mask, 2);
    let own = format!("password = '{value}'\n{code}");
    assert!(redact("a.py", &own).text.ends_with(&expected));

    let settings = format!("DB_PASSWORD={value}\nOTHER_PASSWORD=admin\n");
    let known = Known::new(redact(".env", &settings).values).unwrap();
    let path = RelPath::new("a.py").unwrap();
    assert_eq!(known.mask(&path, &code), Some(expected));
    assert_eq!(known.mask(&path, "role = 'admin'"), None);
}

#[test]
fn a_file_that_holds_only_a_key_is_a_finding() {
    check(&["config/master.key | §⏎"], &["«h32»"], 12);
}

#[test]
fn a_key_that_is_only_shown_is_not_reported() {
    let call = r#"cookieParser("secret")"#;
    assert_eq!(rules_in("a.js", &format!("app.use({call})")).len(), 1);
    assert_eq!(
        rules_in("a.js", &format!("throw Error('{call} is needed')")).len(),
        0
    );
}
