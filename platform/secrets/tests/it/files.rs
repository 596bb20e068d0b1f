//! Which files are withheld whole.

use goosy_protocol::RelPath;
use goosy_secrets::is_credential_file;

#[test]
fn credential_files_are_told_from_their_templates_and_from_code() {
    let check = |expected, paths: &str| {
        for path in paths.split_whitespace() {
            assert_eq!(
                is_credential_file(&RelPath::new(path).unwrap()),
                expected,
                "{path}"
            );
        }
    };
    check(
        true,
        ".env a/.env.production .env.local.bak .ENV prod.env .envrc .env.local.php .npmrc .netrc .pypirc
        id_rsa tls/server.key a.pem a.p12 a.jks terraform.tfstate prod.tfvars .aws/credentials
        .kube/config .docker/config.json my-service-account.json .git-credentials",
    );
    check(
        false,
        ".env.example .env.local.sample .env-template example.env .env.js src/env.py
        .environment id_rsa.pub credentials.py .aws/deploy.py .aws/deploy.php .kube/main.go keyboard.json config.json",
    );
}
