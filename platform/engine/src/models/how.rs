//! The ways in which a `flow` row's call passes data on.

use serde::Deserialize;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum How {
    /// Gives a new string made from it.
    #[default]
    Text,
    /// Gives much the same string, so that a check of either holds for both.
    Tidy,
    /// Like `tidy`, without the characters of the next argument at its start.
    Strip,
    /// Gives the type of the strings that it, a pattern, matches.
    Pattern,
    /// Gives the type of the maps whose entries have the types of its own.
    Schema,
    /// Gives `with`, which has been checked against it, a type.
    Validate,
    /// Gives a structure made from it.
    Parse,
    /// Gives it as a path with `..` resolved.
    Normalize,
    /// The same, as the way to it from another folder.
    Relative,
    /// Gives it as a list of the parts between each `with`.
    Split,
    /// The same, from its end: with a limit of 1, the last part and all before that.
    SplitEnd,
    /// Gives it unchanged.
    Same,
    /// Gives a string made of all of them, in order.
    Concat,
    /// Gives the address that it is, with `with` added to its query string.
    Query,
    /// Gives a path made of all of them.
    Path,
    /// Fills its `{}` holes with the arguments.
    Format,
    /// Fills its `%s` holes with the arguments.
    Printf,
    Join,
    /// Replaces a text or pattern.
    Replace,
    /// Replaces the first match of a text, or every match of a global pattern.
    ReplaceFirst,
    /// Replaces every match of a pattern, which is the receiver or the first argument.
    Substitute,
    Get,
    /// Like `get`, and removes the entry; without a key, the last one.
    Pop,
    Shift,
    /// Removes the entry with this key, position or value; without one, the first.
    Remove,
    Set,
    Push,
    /// Adds to it, or moves its elements, in a way that loses their positions.
    Insert,
    Clear,
    /// Copies the arguments' entries into it.
    Merge,
    Element,
    Last,
    /// Gives how many elements it has.
    Size,
    /// Gives the elements that all of them have.
    Intersection,
    /// Gives its elements that the next argument lacks.
    Difference,
    /// Gives its entries whose keys the next argument has too.
    Pick,
    /// Gives a list of pairs of a position and an element.
    Numbered,
    /// Gives a list of its elements.
    Values,
    /// Some of the elements, or part of a string.
    Slice,
    Keys,
    /// Gives a list of key and value pairs.
    Items,
    /// Gives a list of lists, each with one element of every argument.
    Zip,
    /// Gives a new map with the entries of its arguments.
    Map,
    /// Calls a function with each element, and gives a list of the results.
    Each,
    /// Like `each`, with the element's position too.
    Indexed,
    /// Gives a new map that inherits from it.
    Inherit,
    /// Calls a function with each element, and gives those that it accepts.
    Filter,
    /// Calls a function with each element, and gives one that it accepts.
    Find,
    /// Gives whether a function, or else the element itself, is true of some element.
    Any,
    /// The same, of every element.
    All,
    /// Calls a function with a running value and each element.
    Reduce,
    /// Calls a function with it, and gives the result.
    Then,
    /// Calls it with a function, and gives what that function is called with.
    Promise,
    /// Calls it with the other arguments.
    Invoke,
    /// Calls it with a receiver and the other arguments.
    Call,
    /// Calls it with a receiver and a list of arguments.
    Apply,
    /// Gives the function, which will be called with the arguments that follow.
    Partial,
    /// The same, where the first of them is no argument of the function's.
    Bind,
    /// Gives the function that it names or is, as the library would on injecting a dependency.
    Inject,
    /// Gives a new list of the values.
    List,
    /// Gives a new string builder that starts with the values.
    Buffer,
    /// Adds the arguments to the end of a list, a string builder or a string variable.
    Append,
    /// Compares it with the next argument.
    Equals,
    /// Replaces every match of a pattern, which is `with` or else the next argument.
    ReplacePattern,
    /// Replaces it, or each of its elements, with the next argument in the one after.
    Exchange,
    /// Gives the value of the key that it is in the workspace's property files, or the next argument.
    Property,
    /// Runs the template or script that it names.
    Render,
    /// Runs the template that it is.
    Inline,
    /// Gives every template the next argument under the name that it is.
    Expose,
    /// Gives what templates were given under the name that it is.
    Exposed,
    /// Keeps the next argument as a listener for the event that it names.
    Listen,
    /// Calls that event's listeners with the other arguments, and gives the first or their results.
    Emit,
    /// Gives the parts of it that the pattern `with` matches.
    Capture,
    /// Makes its entries variables of the script.
    Extract,
    /// Runs it as a SQL statement, which may save the arguments in columns.
    Save,
    /// Gives a row of its result, with what statements have saved.
    Row,
}
