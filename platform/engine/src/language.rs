//! The languages, and the few ways in which they differ once lowered.

use serde::{Deserialize, Serialize};

use crate::sym::Sym;

/// A family of files that share lowering, module resolution and models.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Language {
    Python,
    /// With TypeScript and JSX.
    JavaScript,
    Java,
    Go,
    Php,
    Ruby,
    /// Templates that embed none of the others.
    Template,
}

/// What lowering cannot absorb of a language's semantics. The solver asks this table, and never
/// which language it is in.
pub(crate) struct Traits {
    pub(crate) constructor: Sym,
    /// The method of a class that makes an instance.
    pub(crate) factory: Option<Sym>,
    /// The method that runs when an instance is called.
    pub(crate) call_method: Option<Sym>,
    /// The method that runs when a field that an instance lacks is read.
    pub(crate) missing_field: Option<Sym>,
    /// The field that gives a string's or a list's size.
    pub(crate) size_field: Option<Sym>,
    /// A value declared as a number is surely one.
    pub(crate) enforces_types: bool,
    /// Methods may be called on values whose class the code does not name.
    pub(crate) duck_typed: bool,
    /// A field can have the name of a method without hiding it.
    pub(crate) keeps_methods_apart: bool,
    /// Functions may share a name, and a call picks one by its arguments.
    pub(crate) overloads_functions: bool,
    /// A function value answers to whatever method its interface names.
    pub(crate) functional_interfaces: bool,
    /// The methods by which an instance stands for a function that a library is given.
    pub(crate) function_methods: &'static [Sym],
    /// Several files, and a library, may each add to one class or module.
    pub(crate) reopens_classes: bool,
    /// `+` joins lists, `%` formats, `*` repeats and `/` joins paths.
    pub(crate) overloads_arithmetic: bool,
    pub(crate) divides_integers: bool,
    /// `Class.method(instance)` passes the receiver as the first argument.
    pub(crate) explicit_receiver: bool,
    /// Named arguments that no parameter takes arrive as one map.
    pub(crate) collects_named: bool,
    /// An attribute is read by a call without arguments.
    pub(crate) reads_by_call: bool,
    /// Calling a type converts its argument.
    pub(crate) converts: bool,
    /// A key can reach an object's prototype.
    pub(crate) has_prototypes: bool,
    /// A module's `default` member may be the module itself.
    pub(crate) default_exports: bool,
    /// Iterating over a map gives its keys.
    pub(crate) iterates_keys: bool,
    /// Assigning or passing an array copies it.
    pub(crate) copies_arrays: bool,
    /// An array that is made text shows what is in it.
    pub(crate) prints_arrays: bool,
    /// `'name'` and `[$object, 'name']` can be called.
    pub(crate) calls_names: bool,
    /// A file's variables are shared with the files that it includes.
    pub(crate) shares_script_variables: bool,
    /// A pattern is written between delimiters, with its flags after them.
    pub(crate) delimits_patterns: bool,
    pub(crate) callback: Callback,
}

/// What a collection's `each` gives its callback.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Callback {
    Element,
    /// The element, its key and the collection.
    ElementFirst,
    /// To a function of two parameters, the key and the element.
    KeyFirst,
}

pub(crate) const PLAIN: Traits = Traits {
    constructor: Sym::of("constructor"),
    factory: None,
    call_method: None,
    missing_field: None,
    size_field: Some(Sym::of("length")),
    enforces_types: false,
    duck_typed: true,
    keeps_methods_apart: false,
    overloads_functions: false,
    functional_interfaces: false,
    function_methods: &[],
    reopens_classes: false,
    overloads_arithmetic: false,
    divides_integers: false,
    explicit_receiver: false,
    collects_named: false,
    reads_by_call: false,
    converts: false,
    has_prototypes: false,
    default_exports: false,
    iterates_keys: false,
    copies_arrays: false,
    prints_arrays: true,
    calls_names: false,
    shares_script_variables: false,
    delimits_patterns: false,
    callback: Callback::Element,
};

const PYTHON: Traits = Traits {
    constructor: Sym::of("__init__"),
    call_method: Some(Sym::of("__call__")),
    missing_field: Some(Sym::of("__getattr__")),
    overloads_arithmetic: true,
    explicit_receiver: true,
    iterates_keys: true,
    ..PLAIN
};

const JAVASCRIPT: Traits = Traits {
    has_prototypes: true,
    default_exports: true,
    callback: Callback::ElementFirst,
    ..PLAIN
};

const JAVA: Traits = Traits {
    enforces_types: true,
    duck_typed: false,
    keeps_methods_apart: true,
    overloads_functions: true,
    functional_interfaces: true,
    function_methods: &[Sym::of("apply"), Sym::of("accept"), Sym::of("test")],
    call_method: Some(Sym::of("run")),
    divides_integers: true,
    callback: Callback::KeyFirst,
    ..PLAIN
};

const GO: Traits = Traits {
    enforces_types: true,
    divides_integers: true,
    converts: true,
    ..PLAIN
};

const PHP: Traits = Traits {
    constructor: Sym::of("__construct"),
    call_method: Some(Sym::of("__invoke")),
    missing_field: Some(Sym::of("__get")),
    enforces_types: true,
    keeps_methods_apart: true,
    copies_arrays: true,
    prints_arrays: false,
    calls_names: true,
    shares_script_variables: true,
    delimits_patterns: true,
    ..PLAIN
};

const RUBY: Traits = Traits {
    constructor: Sym::of("initialize"),
    factory: Some(Sym::of("new")),
    keeps_methods_apart: true,
    overloads_arithmetic: true,
    reopens_classes: true,
    collects_named: true,
    reads_by_call: true,
    callback: Callback::KeyFirst,
    ..PLAIN
};

impl Language {
    pub(crate) fn traits(self) -> &'static Traits {
        match self {
            Self::Python => &PYTHON,
            Self::JavaScript => &JAVASCRIPT,
            Self::Java => &JAVA,
            Self::Go => &GO,
            Self::Php => &PHP,
            Self::Ruby => &RUBY,
            Self::Template => &PLAIN,
        }
    }

    /// Whether files see each other's names through namespaces, not by importing a file.
    pub(crate) fn has_namespaces(self) -> bool {
        matches!(self, Self::Java | Self::Go | Self::Php | Self::Ruby)
    }
}

/// Whether a part of an import path only gives the major version, as `v2` does.
pub(crate) fn is_go_version(part: &str) -> bool {
    part.strip_prefix('v')
        .is_some_and(|digits| digits.parse::<u32>().is_ok())
}
