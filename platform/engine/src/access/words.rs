//! What the names that programmers commonly choose say. Libraries' own are in the models.

use std::cell::RefCell;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use rustc_hash::FxHashMap;

use crate::syntax::compiled;

bitflags::bitflags! {
    /// One bit for each of [`PATTERNS`], in order.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Words: u16 {
        /// It is the signed-in user, or says whether there is one.
        const CALLER = 1;
        /// It holds what is known of the current request.
        const CONTEXT = 1 << 1;
        /// In a context, it is the caller.
        const IDENTITY = 1 << 2;
        /// In a context, it is what the sender wrote.
        const INPUT = 1 << 3;
        const CREDENTIAL = 1 << 4;
        const ID = 1 << 5;
        const READS = 1 << 6;
        const WRITES = 1 << 7;
        const LOGS = 1 << 8;
        /// It would be a check, if its name is true.
        const CHECKS = 1 << 9;
        const ASKS = 1 << 10;
        /// It may have to do with access.
        const ACCESS = 1 << 11;
        /// It is middleware of a kind that asks nobody who they are.
        const HARMLESS = 1 << 12;
    }
}

/// Matched against a name in lower case, with `_` between its words.
const PATTERNS: [&str; 13] = [
    r"(^|_)(current|logged_in|signed_in|authenticated|auth|session|remote)_(active_)?(user|account|member|admin|tenant)(_id)?$|(^|_)principal$|^(get_)?authentication$|(^|_)(logged|signed)(_in)?$|authenticated$|^has_access$|^get_(server_)?session$|user_(id_)?from_(ctx|context|request|session|token)$",
    r"^(req|request|r|ctx|c|context|g|locals|state|event|socket|self|this|auth|current|session|info)$",
    r"^(get_)?(user|user_id|uid|auth|account|claims|identity|tenant|tenant_id|viewer|actor|jwt)$",
    r"^(params?|query|body|args|form|json|data|get|post|headers?|cookies?|input|search_params|path_params|query_params|values|kwargs)$",
    r"authorization$|(^|_)api_key$|(access|auth|session|bearer|id)_token$|^(token|jwt|bearer|session|sid)$",
    r"(^|_)(id|pk|ref|uuid|uid)$",
    r"^(find|get|fetch|load|lookup|filter|where|query|select|first|exists|eq|list|read|retrieve|count)($|_)",
    r"^(save|commit|create|delete|destroy|remove|update|insert|upsert|drop|truncate|persist|unlink)($|_)",
    r"^(log|info|notice|warn|warning|debug|trace|print|println|printf|puts|audit|track|emit)($|_)",
    r"^(authorize|authenticate)$|^(require|ensure|assert|check|verify|enforce|must)_.*(auth|login|admin|role|perm|access|owner|session|user)|^deny_(access_)?unless|^can$",
    r"^(can|is|has|may|check|verify|validate)_|^can$",
    r"auth(?:$|_|en|or[iz])|login|perm|role|admin|guard|protect|secur|token|jwt|owner|polic|acl|require_(user|session)",
    r"cors|json|pars|urlencoded|^(raw|text|static|serve)|static|log(?:$|_|g)|morgan|pino|helmet|compress|gzip|cookie|session|limit|throttle|cache|csrf|csurf|recover|request_id|real_ip|timeout|upload|multer|^(single|array|fields|none)$|valid|trac|metric|error|flash|initialize|favicon|override|head|body|hpp|sanitiz|swagger|etag|slash|host|proxy|locale|i18n|sentry|https|ssl|agent|prefetch|referrer|csp|web$|^api$|guest|binding|^new$|^handler_func$",
];

#[derive(Default)]
pub(super) struct Lexicon<'p>(RefCell<FxHashMap<&'p str, Words>>);

impl<'p> Lexicon<'p> {
    pub(super) fn of(&self, name: &'p str) -> Words {
        static ALL: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(PATTERNS).expect("the patterns are valid"));
        *self.0.borrow_mut().entry(name).or_insert_with(|| {
            let matched = ALL.matches(&snake_case(name)).into_iter();
            matched.map(|it| Words::from_bits_retain(1 << it)).collect()
        })
    }
}

pub(super) fn snake_case(name: &str) -> String {
    let (mut words, mut is_in_word) = (String::new(), false);
    for letter in name.chars() {
        let starts_word = !letter.is_alphanumeric() || (is_in_word && letter.is_uppercase());
        if starts_word && !words.is_empty() && !words.ends_with('_') {
            words.push('_');
        }
        words.extend(letter.to_lowercase().filter(|it| it.is_alphanumeric()));
        is_in_word = letter.is_lowercase() || letter.is_numeric();
    }
    words.trim_end_matches('_').to_owned()
}

macro_rules! patterns {
    ($($(#[$meta:meta])* $name:ident = $pattern:expr;)+) => {
        $($(#[$meta])* pub(super) static $name: LazyLock<Regex> = LazyLock::new(|| compiled(concat!("(?i-u)", $pattern)));)+
    };
}

patterns! {
    /// A reply or an error that tells the caller to sign in.
    UNAUTHENTICATED = r"\b401\b|_401|unauthori[sz]ed|unauthenticated|not[_ ]?(authenticated|logged|signed)|authentication_?(error|failed|exception|required)|credentials_?(exception|error)|(redirect|location)[ -~]{0,60}(log|sign)[_-]?in";
    /// One that tells them that they may not.
    FORBIDDEN = r"403\b|_403|forbid|denied|\bdeny|securityexception|authori[sz]ation_?(error|exception)|not_?(permitted|authori[sz]ed)";
    /// Any other that turns a request away.
    FAILURE = r"\b4[0-9][0-9]\b|_4[0-9][0-9]|err|fail|redirect|not_?found|abort|bad_?request|invalid";
    RIGHTS = r"admin|role|permi|staff|super_?user|scope|privileg|allowed|manager|moderator|\bcan|authorit|capabilit|read_?only";
    /// A right that nobody has who is not signed in.
    ADMINISTRATOR = r"admin|staff|super_?user";
    /// The name of a test, or a guard, that asks more than who the caller is.
    AUTHORIZES = r"authoriz|access|polic|own|member|visib|belong|author\b|creator|abilit|(^|[._>:])may|able\??\(";
    /// Something whose absence means that nobody is signed in.
    PRESENCE = r"user(_?id)?$|session$|token$|auth|claims$|principal$|account$|key$|payload$|identity$|logged|signed|access$|anonymous|guest|check$|context$";
    SIGNATURE = r"signature|hmac|\bsig\b|webhook_?secret";
    /// A header that bears a key, which one compares with the server's own.
    KEY_HEADER = r#"(headers?|meta|_server)\b[\w.(\[]{0,8}["'.](http_)?(authorization|(x[-_])?api[-_]key|x[-_](auth|access|admin)[-_](token|key))\b"#;
    /// An option by which a check lets anonymous callers through.
    OPTIONAL = r"optional[ :=]+?true|(required|auto_error)[ :=]+?false|anonymous[ :=]+?true|optional_?auth";
    /// A test for the mark that exempts a handler.
    EXEMPTION = r"permit_?all|is_?public|skip_?auth|allow_?anonymous|(?-i:\bOPTIONS\b)";
    ADDRESS = r"path|url|uri\b|route|procedure|method|public|protected|exempt|open";
    /// Middleware that is named for asking a sign-in.
    SIGNED_IN = r"auth($|_|enticat|middle|req)|log(ged)?_?in|current_?user|session";
    /// A route through which one signs in, and so brings no session.
    SIGN_IN = r"log[_-]?in|sign[_-]?(up|in($|[a-fh-z/_. -]))|regist|reset|forgot|lost|recover|callback|refresh|(^|[/.])token$|oauth|activat|confirm";
    /// A route that is commonly open on purpose.
    PUBLIC = r"(log|sign)[_-]?out|hook|token|auth|contact|subscri|verif|public|feedback|health|status|ping|setup|install|invit|bounce|csp|track|metric|session|password|guest|anonym|waitlist";
    /// A field that says whose a record is.
    OWNER = r"\b(owner|author|creator|created_?by|tenant|customer|user|account|org|organization)_?id\b|\b(owner|author|user|created_by)\s*[:=]\s*(models\.|db\.|relationship|\{)|belongs_to\s+:(user|owner|author|account)\b|\bUser\s+(owner|user|author)\s*;";
    PRIVILEGED = r"\b((is_?)?(admin|superuser|staff|verified|paid)|roles?|owner_?id|balance|credits)\s*[;:=]";
    PASSWORD = r#"\b(hashed_?)?password(_?(hash|digest))?\b\s*([;:=]|string)|has_secure_password"#;
    /// A field with which someone else could act as its owner.
    TOKEN = r"\b((access|refresh|reset|session|auth|recovery)_?(password_?)?token|api_?(key|token)|(totp|otp|mfa|two_?factor)_?secret)\b\s*([;:=]|string)|has_secure_token";
    /// What keeps a field out of replies.
    HIDDEN = r#"json_?ignore|write_only|json:"-"|select[ :=]+?false|\$hidden|to_?json|as_json|serializable_hash|exclude|default_?scope|omit"#;
    PROJECTION = r"select|attributes|omit|exclude|only|except|projection|values|columns";
    /// Code that says what type a response has, or renders a page.
    PAGE = r"html|content[-_]?type|\.type\(|render";
    /// The content type of a page.
    PAGE_TYPE = r#"text/html|["'.]html["']"#;
    /// What a router is commonly called.
    ROUTER = r"^(app|api|server|fastify|r|e|g|mux|route)$|router|group";
    /// A method by which a view's class answers.
    ACTION = r"^(do_?)?(get|post|put|patch|delete)$|^(list|create|retrieve|update|partial_update|destroy|__invoke|index|show|store|ServeHTTP)$";
    VERBS = r"(?:\b|_)(get|post|put|patch|delete|head|options)(?:\b|_)";
}

/// The HTTP methods that a text names.
pub(super) fn verbs(text: &str) -> Vec<String> {
    let words = snake_case(text).replace('_', "  ");
    VERBS
        .captures_iter(&words)
        .map(|it| it[1].to_ascii_uppercase())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_the_same_words_in_every_style() {
        let names = [
            "currentUserID",
            "current_user_id",
            "CurrentUserId",
            "CURRENT-USER-ID",
            "$current_user_id?",
        ];
        assert_eq!(names.map(snake_case), ["current_user_id"; 5]);
    }
}
