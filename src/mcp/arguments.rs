//! Tool arguments: schemas flat enough for every host, and checks that rmcp does not make.

use std::borrow::Cow;

use goosy_protocol::{ApiError, ErrorCode};
use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub(super) fn parse<T: DeserializeOwned>(mut arguments: JsonObject) -> Result<T, ApiError> {
    arguments.retain(|_, value| !is_left_out(value));
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        let message = match error.path().iter().next() {
            Some(name) => format!("{name}: {}", error.inner()),
            None => error.inner().to_string(),
        };
        ApiError::new(ErrorCode::InvalidArgument, message)
    })
}

/// Models that must fill in every property write these for one that they mean to leave out.
pub(super) fn is_left_out(value: &Value) -> bool {
    value.is_null() || value == ""
}

/// The schema of `T` with one scalar `type` to a property. Each of references, unions, nullable
/// types and integer formats makes some host reject the tool.
pub(super) fn schema<T: JsonSchema>() -> JsonObject {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let generator = settings
        .with_transform(RecursiveTransform(flatten))
        .into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.remove("title");
    std::mem::take(schema.ensure_object())
}

fn flatten(schema: &mut Schema) {
    schema.remove("format");
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(scalar) = types.iter().find(|name| *name != "null").cloned()
    {
        schema.insert("type".into(), scalar);
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// A whole number from `MIN` to `MAX`, both in the schema and when read.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bounded<const MIN: u32, const MAX: u32>(pub(super) u32);

impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for Bounded<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // To JSON Schema, 20.0 is an integer.
        let number = f64::deserialize(deserializer).ok();
        let number = number.filter(|n| n.fract() == 0.0 && (MIN.into()..=MAX.into()).contains(n));
        number
            .map(|number| Self(number as u32))
            .ok_or_else(|| D::Error::custom(format!("must be a whole number from {MIN} to {MAX}")))
    }
}

impl<const MIN: u32, const MAX: u32> JsonSchema for Bounded<MIN, MAX> {
    fn schema_name() -> Cow<'static, str> {
        format!("From{MIN}To{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "integer", "minimum": MIN, "maximum": MAX })
    }
}

/// `wait_seconds`. The most leaves time to answer before a host gives up.
pub(super) type WaitSeconds = Bounded<0, 50>;

/// A filter given beside a cursor must be the one that the cursor was issued for.
pub(super) fn agree<T: PartialEq>(
    name: &str,
    given: &Option<T>,
    in_cursor: &Option<T>,
) -> Result<(), ApiError> {
    if given.is_none() || given == in_cursor {
        return Ok(());
    }
    let message = format!(
        "{name}: the cursor continues a listing with another {name}. Leave out {name} to continue \
         it, or cursor to start anew."
    );
    Err(ApiError::new(ErrorCode::InvalidArgument, message))
}
