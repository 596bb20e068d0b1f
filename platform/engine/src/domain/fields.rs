//! What the name of a field says of the data in it.

use crate::class::Classes;
use crate::ir::Sym;

/// The fields of a parsed address that say where it leads.
const HOST_FIELDS: [Sym; 9] = [
    Sym::of("host"),
    Sym::of("hostname"),
    Sym::of("netloc"),
    Sym::of("origin"),
    Sym::of("Host"),
    Sym::of("Hostname"),
    Sym::of("getHost"),
    Sym::of("getAuthority"),
    Sym::of("authority"),
];

const PATH_FIELDS: [Sym; 4] = [
    Sym::of("path"),
    Sym::of("pathname"),
    Sym::of("Path"),
    Sym::of("getPath"),
];

/// The fields and methods of a path that give the folders which it is in.
const FOLDER_FIELDS: [Sym; 5] = [
    Sym::of("parent"),
    Sym::of("parents"),
    Sym::of("getParent"),
    Sym::of("getParentFile"),
    Sym::of("dirname"),
];

pub(crate) fn is_host(field: Sym) -> bool {
    HOST_FIELDS.contains(&field)
}

/// Whether it is the path of a parsed address.
pub(super) fn is_path(field: Sym) -> bool {
    PATH_FIELDS.contains(&field)
}

pub(crate) fn is_folder(field: Sym) -> bool {
    FOLDER_FIELDS.contains(&field)
}

/// Whether it gives the names in a path, one by one.
pub(super) fn is_segments(field: Sym) -> bool {
    field == Sym::SLASHED || field == Sym::of("parts")
}

/// The keys under which a request sends a password.
const PASSWORDS: [Sym; 8] = [
    Sym::of("password"),
    Sym::of("Password"),
    Sym::of("passwd"),
    Sym::of("pwd"),
    Sym::of("pass"),
    Sym::of("password1"),
    Sym::of("new_password"),
    Sym::of("newPassword"),
];

/// The keys under which a request sends an identity or card number.
const PERSONAL: [Sym; 9] = [
    Sym::of("ssn"),
    Sym::of("SSN"),
    Sym::of("social_security_number"),
    Sym::of("socialSecurityNumber"),
    Sym::of("card_number"),
    Sym::of("cardNumber"),
    Sym::of("credit_card_number"),
    Sym::of("cvv"),
    Sym::of("cvc"),
];

/// The marks that a request's data has for being under this key.
pub(crate) fn mark_of(key: Sym) -> Classes {
    match key {
        _ if PASSWORDS.contains(&key) => Classes::PASSWORD,
        _ if PERSONAL.contains(&key) => Classes::PERSONAL,
        _ => Classes::NONE,
    }
}
