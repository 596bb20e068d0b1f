//! Each signature, with a value in its form and values that nearly are.

use std::collections::BTreeSet;

use crate::{fill, redact, rules_in};

const FORMS: &[(&str, &str)] = &[
    ("age-secret-key", "AGE-SECRET-KEY-1«U58»"),
    ("alibaba-access-key-id", "LTAI«a20»"),
    ("anthropic-key", "sk-ant-api03-«u93»AA"),
    ("artifactory-key", "AKCp«a69»"),
    ("atlassian-token", "ATATT3«u177»=«U8»"),
    ("aws-access-key-id", "AKIA«U16»"),
    ("aws-bedrock-key", "ABSKQmVkcm9ja0FQSUtleS«b109»="),
    ("aws-secret-access-key", "aws_secret_access_key = «b40»"),
    ("azure-client-secret", "«a3»8Q~«u34»"),
    ("azure-shared-access-key", "SharedAccessKey=«b43»="),
    ("azure-storage-key", "AccountName=shop;AccountKey=«b86»=="),
    ("braintree-token", "access_token$production$«l16»$«h32»"),
    ("brevo-key", "xkeysib-«h64»-«a16»"),
    ("buildkite-token", "bkua_«h40»"),
    ("circleci-token", "CCIPAT_«a22»_«h40»"),
    ("cloudflare-token", "CLOUDFLARE_API_TOKEN=«u40»"),
    ("databricks-token", "dapi«h32»"),
    ("datadog-key", "DD_API_KEY=«h32»"),
    ("digitalocean-token", "dop_v1_«h64»"),
    ("discord-bot-token", "DISCORD_TOKEN=M«a25».«u6».«u38»"),
    (
        "discord-webhook",
        "https://discord.com/api/webhooks/«d18»/«u68»",
    ),
    ("docker-token", "dckr_pat_«u27»"),
    ("doppler-token", "dp.st.prd.«a43»"),
    ("dynatrace-token", "dt0c01.«U24».«U64»"),
    (
        "encoded-private-key",
        "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRV«a150»",
    ),
    ("figma-token", "figd_«u40»"),
    ("firebase-web-key", "AIza«u35» authDomain"),
    ("fly-token", "fo1_«u43»"),
    ("github-fine-grained-token", "github_pat_«a22»_«a59»"),
    ("github-token", "ghp_«a36»"),
    ("gitlab-service-token", "glrt-«u20»"),
    ("gitlab-token", "glpat-«u20»"),
    ("google-access-token", "ya29.«u90»"),
    ("google-api-key", "AIza«u35»"),
    ("google-oauth-secret", "GOCSPX-«u28»"),
    ("grafana-token", "glsa_«a32»_«h8»"),
    ("groq-key", "gsk_«a52»"),
    ("heroku-token", "HRKU-«u60»"),
    ("huggingface-token", "hf_«a34»"),
    ("jwt", "eyJ«u33».eyJ«u40».«u43»"),
    ("langsmith-key", "lsv2_pt_«h32»_«h10»"),
    ("linear-key", "lin_api_«a40»"),
    ("mailchimp-key", "«h32»-us14"),
    ("mailgun-key", "mailgun key-«h32»"),
    ("mapbox-secret-token", "sk.eyJ«u70».«u22»"),
    ("netlify-token", "nfp_«a36»"),
    ("new-relic-key", "NRAK-«U27»"),
    ("notion-token", "ntn_«d11»«a35»"),
    ("npm-token", "npm_«a36»"),
    ("nuget-key", "oy2«l43»"),
    ("onepassword-token", "ops_eyJ«a300»"),
    ("openai-key", "sk-«a20»T3BlbkFJ«a20»"),
    ("openai-key", "sk-proj-«u74»"),
    ("openrouter-key", "sk-or-v1-«h64»"),
    ("perplexity-key", "pplx-«a48»"),
    ("pinecone-key", "pcsk_«a6»_«a63»"),
    ("planetscale-token", "pscale_pw_«u43»"),
    ("postman-key", "PMAK-«h24»-«h34»"),
    ("pulumi-token", "pul-«h40»"),
    ("pypi-token", "pypi-AgE«u130»"),
    ("replicate-token", "r8_«a37»"),
    ("rubygems-key", "rubygems_«h48»"),
    ("sendgrid-key", "SG.«u22».«u43»"),
    ("sentry-token", "sntryu_«h64»"),
    ("shopify-token", "shpat_«h32»"),
    ("slack-app-token", "xapp-1-A«U10»-«d13»-«h64»"),
    ("slack-token", "xoxb-«d12»-«d13»-«a24»"),
    (
        "slack-webhook",
        "https://hooks.slack.com/services/T«U10»/B«U10»/«a24»",
    ),
    ("sonar-token", "squ_«h40»"),
    ("square-token", "sq0atp-«u22»"),
    ("stripe-live-key", "sk_live_«a24»"),
    ("stripe-test-key", "sk_test_«a24»"),
    ("stripe-webhook-secret", "whsec_«a32»"),
    ("supabase-key", "sbp_«h40»"),
    ("tailscale-key", "tskey-auth-«a12»-«a33»"),
    ("telegram-bot-token", "«d10»:AA«u33»"),
    ("terraform-token", "«a14».atlasv1.«a67»"),
    ("twilio-auth-token", "TWILIO_AUTH_TOKEN=«h32»"),
    ("vault-token", "hvs.«u95»"),
    ("xai-key", "xai-«a80»"),
];

#[test]
fn every_signature_has_a_form_here_and_a_rule_of_its_own() {
    let signatures = include_str!("../../data/signatures.toml").lines();
    let ids = signatures.filter_map(|line| line.strip_prefix("id = \"")?.strip_suffix('"'));
    let tested: BTreeSet<_> = FORMS.iter().map(|(id, _)| *id).collect();
    assert_eq!(ids.collect::<BTreeSet<_>>(), tested);

    let rules = goosy_secrets::rules();
    let distinct: BTreeSet<_> = rules.iter().map(|rule| &rule.id).collect();
    assert_eq!(distinct.len(), rules.len());
}

#[test]
fn each_form_is_found() {
    for (id, form) in FORMS {
        for seed in 0..8 {
            let text = fill(&format!("first line\n{form}\n"), seed);
            assert_eq!(rules_in("deploy.sh", &text), [*id], "{text}");
        }
    }
}

#[test]
fn a_form_that_is_cut_short_or_filled_with_x_is_not() {
    for (id, form) in FORMS {
        let slots = form.split(['«', '»']).skip(1).step_by(2);
        let longest = slots
            .max_by_key(|slot| slot[1..].parse::<usize>().unwrap())
            .unwrap();
        let length: usize = longest[1..].parse().unwrap();
        let slot = format!("«{longest}»");

        let short = fill(
            &form.replace(&slot, &format!("«{}{}»", &longest[..1], length / 2)),
            1,
        );
        assert!(
            !rules_in("deploy.sh", &short).contains(&(*id).to_owned()),
            "{short}"
        );
        for filler in ["x", "X", "0"] {
            let made_up = fill(&form.replace(&slot, &filler.repeat(length)), 1);
            assert_eq!(rules_in("deploy.sh", &made_up), [""; 0], "{made_up}");
        }
    }
}

#[test]
fn a_provider_key_is_reported_wherever_it_stands() {
    for path in [
        "tests/test_api.py",
        "docs/setup.md",
        ".env.example",
        "examples/a.js",
    ] {
        for context in [
            "«»",
            "x = '«»'",
            "# «»",
            "${TOKEN:-«»}",
            "a\\n«»",
            "?q=%20«»&b",
            "é«»中",
            "https://ci:«»@git.example/a",
            "Authorization: Bearer «»",
            "password = \"«»\"",
        ] {
            let text = fill(&context.replace("«»", "ghp_«a36»"), 2);
            assert_eq!(rules_in(path, &text), ["github-token"], "{path}: {text}");
        }
    }
}

#[test]
fn a_form_inside_other_data_or_from_a_manual_is_not_a_key() {
    for text in [
        "«a9»AKIA«U16»",
        "AKIA«U17»",
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_abcdefghijklmnopqrstuvwxyz0123456789",
        "class=\"sk-fading-circle-with-a-very-long-class-name-for-a-spinner\"",
        "cache-key-«h32»",
        "\"integrity\": \"sha512-«b86»==\"",
    ] {
        assert_eq!(rules_in("a.json", &fill(text, 3)), [""; 0], "{text}");
    }
}

#[test]
fn the_secret_beside_an_aws_key_id_needs_no_name() {
    let text = fill("connect('AKIA«U16»', '«b40»')  # since «h40»", 4);
    assert_eq!(
        rules_in("a.py", &text),
        ["aws-access-key-id", "aws-secret-access-key"]
    );
    assert!(
        redact("a.py", &text)
            .text
            .ends_with(&text[text.len() - 40..])
    );
}

#[test]
fn a_token_in_which_a_letter_repeats_by_chance_is_found() {
    let token = |run: &str| format!("ghp_{}{run}{}\n", "a7Kd93Lm2Qw8Zr5T", "b4Np6Yc1Hs0Vj3E");
    assert_eq!(rules_in("deploy.sh", &token("xXxxX")), ["github-token"]);
    assert!(rules_in("deploy.sh", &token("xxxxx")).is_empty());
}
