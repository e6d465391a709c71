//! The `condition` of one of CMake's presets.

use super::macros::{Macros, SEE_THE_MANUAL};
use crate::model::{Error, Result};
use serde_json::Value;

pub fn holds(condition: &Value, macros: &Macros) -> Result<bool> {
    Condition { json: condition, macros }.holds()
}

/// CMake stops at the first item of a list that decides, so a later one may be faulty.
struct Condition<'a> {
    json: &'a Value,
    macros: &'a Macros<'a>,
}

impl Condition<'_> {
    fn holds(&self) -> Result<bool> {
        match self.json {
            Value::Null => return Ok(true),
            Value::Bool(holds) => return Ok(*holds),
            _ => {}
        }
        match self.json["type"].as_str().unwrap_or_default() {
            "const" => self.json["value"].as_bool().ok_or_else(|| self.invalid()),
            "equals" => self.equals(),
            "notEquals" => Ok(!self.equals()?),
            "inList" => self.is_in_list(),
            "notInList" => Ok(!self.is_in_list()?),
            "matches" => self.matches(),
            "notMatches" => Ok(!self.matches()?),
            "anyOf" => self.any_holds(),
            "allOf" => self.all_hold(),
            "not" => Ok(!holds(&self.json["condition"], self.macros)?),
            _ => Err(self.invalid()),
        }
    }

    fn equals(&self) -> Result<bool> {
        Ok(self.text(&self.json["lhs"])? == self.text(&self.json["rhs"])?)
    }

    fn is_in_list(&self) -> Result<bool> {
        for item in self.list("list")? {
            if self.text(item)? == self.text(&self.json["string"])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn matches(&self) -> Result<bool> {
        let pattern = self.text(&self.json["regex"])?;
        let regex = regex_lite::Regex::new(&pattern).map_err(|_| self.invalid())?;
        Ok(regex.is_match(&self.text(&self.json["string"])?))
    }

    fn any_holds(&self) -> Result<bool> {
        for inner in self.list("conditions")? {
            if holds(inner, self.macros)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn all_hold(&self) -> Result<bool> {
        for inner in self.list("conditions")? {
            if !holds(inner, self.macros)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn text(&self, value: &Value) -> Result<String> {
        self.macros.expand(value.as_str().ok_or_else(|| self.invalid())?)
    }

    fn list(&self, key: &str) -> Result<&Vec<Value>> {
        self.json[key].as_array().ok_or_else(|| self.invalid())
    }

    fn invalid(&self) -> Error {
        Error::input(format!("the condition {} is not valid", self.json)).help(SEE_THE_MANUAL)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn decide(condition: Value) -> Result<bool> {
        holds(&condition, &Macros::of_file("/a/app".into(), "/a".into()))
    }

    #[test]
    fn strings_are_compared_after_expansion() {
        let test = |kind| json!({ "type": kind, "string": "${sourceDirName}", "list": ["app"] });
        assert!(decide(test("inList")).unwrap());
        assert!(!decide(test("notInList")).unwrap());
    }

    #[test]
    fn a_faulty_condition_matters_only_if_it_is_reached() {
        let test = |kind| json!({ "type": kind, "conditions": [true, { "type": "nonsense" }] });
        assert!(decide(test("anyOf")).unwrap());
        assert!(decide(test("allOf")).is_err());
    }
}
