//! What the fields of an object may be: from a table for built-in kinds, from a CRD for the others.
//!
//! `built_in.txt` is written from a real API server's OpenAPI document by `tests/cli/manifests/schema_table.rs`.
//! It stays text, and a type is parsed only when an object reaches it, so that start-up costs nothing.

mod later;

use std::sync::{LazyLock, OnceLock};

use foldhash::{HashMap, HashSet};
use lockgate_yaml::Node;

pub(crate) use later::added_in;

use crate::fields::Fields;

#[derive(Default)]
struct Table {
    /// By `apiVersion` and `kind`.
    kinds: HashMap<(&'static str, &'static str), &'static str>,
    groups: HashSet<&'static str>,
    records: HashMap<&'static str, (&'static str, OnceLock<Vec<Field<'static>>>)>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for line in include_str!("built_in.txt").lines().filter(|line| !line.starts_with('#')) {
        let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
        if name == "kind" {
            let mut words = rest.split(' ');
            let [api_version, kind, record] = std::array::from_fn(|_| words.next().unwrap_or_default());
            table.kinds.insert((api_version, kind), record);
            table.groups.insert(api_version.rsplit_once('/').map_or("", |(group, _)| group));
        } else {
            table.records.insert(name, (rest, OnceLock::new()));
        }
    }
    table
});

pub(crate) fn is_built_in_group(group: &str) -> bool {
    group == "extensions" || TABLE.groups.contains(group)
}

/// Every `apiVersion` and `kind` of the table.
pub(crate) fn built_in_kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE.kinds.keys().copied()
}

#[derive(Clone, Copy)]
pub(crate) enum Schema<'a> {
    /// A type as the table writes it.
    BuiltIn(&'static str),
    /// An `openAPIV3Schema`, or a part of one.
    Custom(&'a Node<'a>),
}

#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub name: &'a str,
    pub schema: Schema<'a>,
    pub required: bool,
}

pub(crate) enum Shape<'a> {
    Any,
    Bool,
    Int32,
    Int64,
    Number,
    String,
    Base64,
    IntOrString,
    Quantity,
    List(Schema<'a>),
    Map(Schema<'a>),
    /// `open` if it keeps fields that it does not list.
    Record {
        open: bool,
    },
}

impl<'a> Schema<'a> {
    pub const METADATA: Self = Self::BuiltIn("meta.v1.ObjectMeta");

    pub fn of_kind(api_version: &str, kind: &str) -> Option<Self> {
        let kinds: &HashMap<(&str, &str), &'static str> = &TABLE.kinds;
        kinds.get(&(api_version, kind)).map(|record| Self::BuiltIn(record))
    }

    pub fn shape(self) -> Shape<'a> {
        match self {
            Self::BuiltIn(name) => built_in_shape(name),
            Self::Custom(schema) => custom_shape(schema),
        }
    }

    /// The values that it is limited to. Empty if any will do.
    pub fn choices(self) -> Vec<&'a str> {
        match self {
            Self::BuiltIn(name) => name.strip_prefix('=').map_or(Vec::new(), |all| all.split('|').collect()),
            Self::Custom(schema) => schema.list("enum").iter().map(|choice| choice.word("")).collect(),
        }
    }

    /// A record's fields.
    pub fn fields(self) -> std::borrow::Cow<'a, [Field<'a>]> {
        match self {
            Self::BuiltIn(name) => {
                let parsed =
                    TABLE.records.get(name).map(|(text, fields)| fields.get_or_init(|| parse_fields(text)));
                parsed.map_or(&[][..], Vec::as_slice).into()
            }
            Self::Custom(schema) => (schema.field("properties").map_or(&[][..], Node::entries).iter())
                .map(|property| Field {
                    name: property.name(),
                    schema: Self::Custom(&property.value),
                    required: schema.lists_any("required", &[property.name()])
                        && !property.value.has("default"),
                })
                .collect(),
        }
    }
}

/// `name:type` or, if it is required, `name!:type`.
fn parse_fields(text: &'static str) -> Vec<Field<'static>> {
    let fields = text.split(' ').filter_map(|field| field.split_once(':'));
    fields
        .map(|(name, kind)| Field {
            name: name.trim_end_matches('!'),
            schema: Schema::BuiltIn(kind),
            required: name.ends_with('!'),
        })
        .collect()
}

fn built_in_shape<'a>(name: &'static str) -> Shape<'a> {
    match (name, name.split_at_checked(2)) {
        (_, Some(("[]", item))) => Shape::List(Schema::BuiltIn(item)),
        (_, Some(("{}", value))) => Shape::Map(Schema::BuiltIn(value)),
        ("any", _) => Shape::Any,
        ("boolean", _) => Shape::Bool,
        ("int32", _) => Shape::Int32,
        ("int64", _) => Shape::Int64,
        ("double", _) => Shape::Number,
        ("byte", _) => Shape::Base64,
        ("int-or-string", _) => Shape::IntOrString,
        ("quantity", _) => Shape::Quantity,
        _ if name == "string" || name.starts_with('=') => Shape::String,
        _ => Shape::Record { open: false },
    }
}

fn custom_shape<'a>(schema: &'a Node<'a>) -> Shape<'a> {
    let others = schema.field("additionalProperties");
    match schema.word("type") {
        _ if schema.is_on("x-kubernetes-int-or-string") => Shape::IntOrString,
        "boolean" => Shape::Bool,
        "integer" => Shape::Int64,
        "number" => Shape::Number,
        "string" => Shape::String,
        "array" => Shape::List(schema.field("items").map_or(Schema::BuiltIn("any"), Schema::Custom)),
        "object" => match others.filter(|others| others.is_mapping()) {
            Some(value) => Shape::Map(Schema::Custom(value)),
            None => Shape::Record {
                open: ["x-kubernetes-preserve-unknown-fields", "additionalProperties"]
                    .iter()
                    .any(|it| schema.is_on(it)),
            },
        },
        _ => Shape::Any,
    }
}
