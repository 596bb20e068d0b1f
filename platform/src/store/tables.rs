//! The rows of the current schema. `schema` says how the tables came to be so.

/// Declares a table's entity. Joins are written where they are used.
macro_rules! table {
    ($(#[$meta:meta])* $module:ident = $name:literal { $($fields:tt)* }) => {
        $(#[$meta])*
        #[allow(unreachable_pub, reason = "the derives make public items")]
        pub(crate) mod $module {
            use sea_orm::entity::prelude::*;

            #[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
            #[sea_orm(table_name = $name)]
            pub struct Model { $($fields)* }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}

table! {
    team = "teams" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub name: String,
        /// The sum of its blobs' sizes.
        pub stored_bytes: i64,
        /// The sum of its scans' `stored_bytes`.
        pub scan_bytes: i64,
    }
}

table! {
    user = "users" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub team_id: i64,
        pub name: String,
        /// A PHC string, for a local account.
        pub password_hash: Option<String>,
        /// The issuer and subject, for an account of an OpenID provider.
        pub oidc_identity: Option<String>,
        pub disabled: bool,
        pub created_at: i64,
    }
}

table! {
    token = "tokens" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub user_id: i64,
        pub digest: String,
        pub kind: String,
        /// Shared by all tokens that come from one login. Lists show it as the id.
        pub family: String,
        pub name: String,
        pub scopes: String,
        pub created_at: i64,
        pub expires_at: i64,
        /// For a refresh token, when it was exchanged; for others, roughly the last use.
        pub used_at: Option<i64>,
    }
}

table! {
    /// A login that waits for a person's decision.
    device_grant = "device_grants" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub device_digest: String,
        pub user_code_digest: String,
        pub scopes: String,
        /// The network address that asked.
        pub requester: String,
        pub approved_by: Option<i64>,
        pub denied: bool,
        pub poll_interval: i64,
        pub polled_at: Option<i64>,
        pub expires_at: i64,
    }
}

table! {
    /// Recent tries at something that can be guessed.
    attempt = "attempts" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub subject: String,
        pub tries: i64,
        pub expires_at: i64,
    }
}

table! {
    project = "projects" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub team_id: i64,
        pub name: String,
        /// What people call it, where its name is a hash.
        pub label: Option<String>,
    }
}

table! {
    /// A branch's open findings, from when their numbers changed until they next do.
    tally = "tallies" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub project_id: i64,
        pub branch: String,
        pub default_branch: bool,
        /// The last scan that had these numbers. It may be gone.
        pub scan_id: i64,
        /// The kinds that it sought, parted by spaces.
        pub kinds: String,
        /// JSON.
        pub counts: String,
        pub has_gaps: bool,
        pub scanned_at: i64,
        pub created_at: i64,
    }
}

table! {
    stream = "streams" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub project_id: i64,
        pub checkout: String,
        pub branch: String,
        pub mode: String,
    }
}

table! {
    /// What the next scan of a stream is compared with.
    baseline = "baselines" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub stream_id: i64,
        /// The last scan that moved it.
        pub scan_id: i64,
        /// JSON.
        pub entries: String,
    }
}

table! {
    scan = "scans" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub public_id: String,
        pub team_id: i64,
        pub user_id: i64,
        pub project_id: i64,
        pub stream_id: i64,
        pub mode: String,
        /// A snippet, a hook's scan or one for its routes, which is never a workspace's latest.
        pub aside: bool,
        pub state: String,
        pub embedded: bool,
        /// The process that runs it, or that alone may.
        pub runner: Option<String>,
        /// How many times its process vanished under it.
        pub losses: i64,
        pub idempotency_key: Option<String>,
        pub request_hash: String,
        pub files_done: i64,
        pub files_total: i64,
        /// JSON, once completed.
        pub report: Option<String>,
        pub failure: Option<String>,
        pub created_at: i64,
        /// 0 until it has.
        pub ended_at: i64,
        /// Whether it is from before keys were masked, and its files may still hold one.
        pub has_clear_keys: bool,
        /// Of its manifest, report, findings and routes. 0 for an embedded scan, which meets no limit.
        pub stored_bytes: i64,
    }
}

table! {
    /// Apart from its scan, since it is large and a scan is read often.
    manifest = "manifests" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub scan_id: i64,
        /// JSON in zstd.
        pub data: Vec<u8>,
    }
}

table! {
    blob = "blobs" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub team_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub hash: String,
        pub used_at: i64,
        /// With its secrets masked. Empty where `object` holds it.
        pub text: String,
        /// Its name in the bucket.
        pub object: Option<String>,
        pub size: i64,
    }
}

table! {
    /// A finding as one scan saw it. The columns besides `body` are there to filter by.
    finding = "findings" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub scan_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub position: i64,
        pub project_id: i64,
        pub finding_id: String,
        pub kind: String,
        pub rule_id: String,
        pub severity: String,
        pub change: String,
        pub status: String,
        pub path: String,
        pub verdict: Option<String>,
        /// JSON.
        pub body: String,
    }
}

table! {
    /// What a large scan's findings are filtered and counted by.
    catalog = "catalogs" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub scan_id: i64,
        /// JSON in zstd.
        pub data: Vec<u8>,
    }
}

table! {
    /// The routes of a scan that analysed code.
    route_table = "route_tables" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub scan_id: i64,
        /// JSON in zstd.
        pub data: Vec<u8>,
    }
}

table! {
    /// A finding's status in its project, where that is not `new`.
    decision = "decisions" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub project_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub finding_id: String,
        pub status: String,
        pub reason: String,
        /// Null where a scan decided.
        pub user_id: Option<i64>,
        pub decided_at: i64,
        /// With the next two, what tells a like finding. Null where a scan decided.
        pub shape: Option<String>,
        pub rule_id: Option<String>,
        pub path: Option<String>,
        /// For a false positive, the digests of the traces that it holds for, parted by spaces.
        pub traces: Option<String>,
        /// JSON: the versions of the finding that its author saw. Null where a scan decided, and
        /// until a scan meets a decision that is older than this column.
        pub seen: Option<String>,
    }
}

table! {
    /// A change of a finding's status.
    event = "events" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub project_id: i64,
        pub finding_id: String,
        pub from_status: String,
        pub to_status: String,
        pub reason: String,
        /// Null where a scan decided.
        pub user_id: Option<i64>,
        pub created_at: i64,
    }
}

table! {
    /// A verification of a finding, or a model's verdict on it.
    record = "records" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub project_id: i64,
        pub finding_id: String,
        pub kind: String,
        /// The digest of the code that it is about.
        pub trace: String,
        /// JSON.
        pub body: String,
        pub user_id: i64,
        pub created_at: i64,
    }
}

table! {
    osv_answer = "osv_answers" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub team_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub server: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub key: String,
        pub expires_at: i64,
        /// JSON.
        pub value: String,
    }
}

table! {
    /// What a model last answered to a prompt.
    model_answer = "model_answers" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub team_id: i64,
        /// A hash of the evidence, the endpoint and the model.
        #[sea_orm(primary_key, auto_increment = false)]
        pub question: String,
        /// JSON.
        pub value: String,
        pub expires_at: i64,
    }
}

table! {
    /// One request to a model.
    charge = "charges" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub team_id: i64,
        pub user_id: i64,
        pub model: String,
        pub question: String,
        /// Its worst case, until it is settled.
        pub nano_usd: i64,
        /// The process that waits for its answer. Null once it is settled.
        pub runner: Option<String>,
        /// A hash of the id of the caller's request, which has one cap.
        pub request: Option<String>,
        pub created_at: i64,
    }
}

table! {
    /// The object that tells this database's bucket from any other. There is one at most.
    bucket_mark = "bucket_marks" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub object: String,
    }
}

table! {
    /// An object in the bucket that no blob names.
    stray = "strays" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub object: String,
        /// When it may be deleted.
        pub due_at: i64,
    }
}

table! {
    rate_limit = "paces" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub subject: String,
        /// In microseconds.
        pub whole_at: i64,
    }
}

table! {
    audit_entry = "audit_entries" {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub created_at: i64,
        pub team: Option<String>,
        pub user_name: Option<String>,
        pub action: String,
        pub detail: String,
        /// Null for an operator's command.
        pub request_id: Option<String>,
    }
}
