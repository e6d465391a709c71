//! The manifest's JSON Schema, for editors, read off the vocabulary.

use super::{shape::Shape, vocabulary::MANIFEST};
use serde_json::{Map, Value, json};

pub fn schema() -> Value {
    let mut definitions = Definitions::default();
    let mut document = Map::new();
    document.insert("$schema".into(), "http://json-schema.org/draft-07/schema#".into());
    document.insert("title".into(), "xtask.toml".into());
    if let Value::Object(top) = definitions.describe(MANIFEST) {
        document.extend(top);
    }
    document.insert("definitions".into(), definitions.0.into());
    document.into()
}

/// Most keys serve in several tables, so each is written out once here and referred to.
#[derive(Default)]
struct Definitions(Map<String, Value>);

impl Definitions {
    fn describe(&mut self, shape: Shape) -> Value {
        match shape {
            Shape::Bool => json!({ "type": "boolean" }),
            Shape::Text => text(),
            Shape::Number => json!({ "type": ["string", "number"] }),
            Shape::Count => json!({ "type": ["integer", "string"], "minimum": 0 }),
            Shape::Jobs => {
                json!({ "type": ["integer", "string"], "minimum": 1, "examples": ["auto"] })
            }
            Shape::Duration => json!({ "type": "string", "examples": ["90s", "10m", "2h"] }),
            Shape::Size => json!({ "type": "string", "examples": ["500MiB", "25GiB"] }),
            Shape::Regex => json!({ "type": ["string", "integer"] }),
            Shape::Choice(words) => choice(words),
            Shape::Option => json!({
                "type": ["string", "number", "boolean", "array"],
                "items": { "type": ["string", "number"] },
            }),
            Shape::AnyOf => json!({ "anyOf": [list(text()), text()] }),
            Shape::Arguments => list(text()),
            Shape::List(item) => list(self.describe(*item)),
            Shape::Named(item) => {
                list(json!({ "allOf": [self.describe(*item), { "required": ["name"] }] }))
            }
            Shape::Map(value) => {
                json!({ "type": "object", "additionalProperties": self.describe(*value) })
            }
            Shape::Table(_) => self.describe_table(shape),
        }
    }

    fn describe_table(&mut self, shape: Shape) -> Value {
        let mut properties = Map::new();
        for key in shape.keys() {
            let mut schema = self.describe(key.shape);
            schema["description"] = key.about.into();
            properties.insert(key.name.into(), self.define(key.name, schema));
        }
        json!({ "type": "object", "properties": properties, "additionalProperties": false })
    }

    /// Returns a reference to the schema. Different keys of the same name are numbered.
    fn define(&mut self, key: &str, schema: Value) -> Value {
        let mut name = key.to_owned();
        let mut number = 1;
        while self.0.get(&name).is_some_and(|known| *known != schema) {
            number += 1;
            name = format!("{key}-{number}");
        }
        let reference = json!({ "$ref": format!("#/definitions/{name}") });
        self.0.insert(name, schema);
        reference
    }
}

fn text() -> Value {
    json!({ "type": ["string", "integer", "boolean"] })
}

fn list(item: Value) -> Value {
    json!({ "type": "array", "items": item })
}

/// The `enum` is for completion, and holds numbers and booleans with and without quotes. The
/// pattern also lets a word be in any case, or come from a variable.
fn choice(words: &[&str]) -> Value {
    let mut values: Vec<Value> = words.iter().map(|word| json!(word)).collect();
    values.extend(words.iter().filter_map(|word| serde_json::from_str::<Value>(word).ok()));
    let alternatives: Vec<String> = words.iter().map(|word| in_any_case(word)).collect();
    let pattern = format!(r"^({})$|\$\{{", alternatives.join("|"));
    json!({ "anyOf": [{ "enum": values }, { "type": "string", "pattern": pattern }] })
}

fn in_any_case(word: &str) -> String {
    word.chars().map(|c| format!("[{c}{}]", c.to_ascii_uppercase())).collect()
}
