//! The manifest's JSON Schema, for editors, read off the vocabulary.

use super::vocabulary::{MANIFEST, Shape};
use serde_json::{Map, Value, json};

pub fn schema() -> Value {
    let mut definitions = Map::new();
    let mut document =
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": "xtask.toml" });
    if let (Some(document), Value::Object(top)) =
        (document.as_object_mut(), describe(MANIFEST, &mut definitions))
    {
        document.extend(top);
    }
    document["definitions"] = definitions.into();
    document
}

fn describe(shape: Shape, definitions: &mut Map<String, Value>) -> Value {
    let text = json!({ "type": ["string", "integer", "boolean"] });
    let list = |item: &Value| json!({ "type": "array", "items": item });
    match shape {
        Shape::Bool => json!({ "type": "boolean" }),
        Shape::Text => text,
        Shape::Number => json!({ "type": ["string", "number"] }),
        Shape::Count => json!({ "type": ["integer", "string"], "minimum": 0 }),
        Shape::Jobs => json!({ "type": ["integer", "string"], "minimum": 1, "examples": ["auto"] }),
        Shape::Duration => json!({ "type": "string", "examples": ["90s", "10m", "2h"] }),
        Shape::Size => json!({ "type": "string", "examples": ["500MiB", "25GiB"] }),
        Shape::Regex => json!({ "type": ["string", "integer"] }),
        Shape::Choice(words) => {
            // The list is for completion. A word may also be bare, in any case, or come from a
            // variable.
            let bare = words.iter().filter_map(|word| serde_json::from_str::<Value>(word).ok());
            let any_case = |word: &&str| {
                word.chars().map(|c| format!("[{c}{}]", c.to_ascii_uppercase())).collect::<String>()
            };
            let pattern =
                format!(r"^({})$|\$\{{", words.iter().map(any_case).collect::<Vec<_>>().join("|"));
            json!({ "anyOf": [{ "enum": words.iter().map(|word| json!(word)).chain(bare).collect::<Vec<_>>() }, { "type": "string", "pattern": pattern }] })
        }
        Shape::Option => {
            json!({ "type": ["string", "number", "boolean", "array"], "items": { "type": ["string", "number"] } })
        }
        Shape::AnyOf => json!({ "anyOf": [list(&text), text] }),
        Shape::Arguments => list(&text),
        Shape::List(item) => list(&describe(*item, definitions)),
        Shape::Named(item) => {
            list(&json!({ "allOf": [describe(*item, definitions), { "required": ["name"] }] }))
        }
        Shape::Map(value) => {
            json!({ "type": "object", "additionalProperties": describe(*value, definitions) })
        }
        Shape::Table(_) => {
            let mut properties = Map::new();
            for key in shape.keys() {
                let mut schema = describe(key.shape, definitions);
                schema["description"] = key.about.into();
                properties.insert(key.name.into(), define(key.name, schema, definitions));
            }
            json!({ "type": "object", "properties": properties, "additionalProperties": false })
        }
    }
}

/// Most keys serve in several tables, and are written out once.
fn define(key: &str, schema: Value, definitions: &mut Map<String, Value>) -> Value {
    let mut names =
        (1..).map(|number| if number == 1 { key.to_owned() } else { format!("{key}-{number}") });
    let name = names
        .find(|name| definitions.get(name).is_none_or(|known| *known == schema))
        .unwrap_or_default();
    definitions.insert(name.clone(), schema);
    json!({ "$ref": format!("#/definitions/{name}") })
}
