//! Requests to S3, signed with Signature Version 4.

use super::{credential::credential, url_path};
use crate::{
    model::{Digest, Error, Result, variable},
    net::Request,
};
use ring::hmac;
use std::time::SystemTime;

pub struct Bucket {
    /// Messages show the bucket as the user wrote it.
    pub shown: String,
    scheme: String,
    host: String,
    /// The path is encoded, and has no `/` at its end.
    path: String,
    region: String,
    keys: Option<Keys>,
}

struct Keys {
    id: String,
    secret: String,
    session: Option<String>,
}

impl Keys {
    fn from_environment() -> Option<Self> {
        Some(Self {
            id: credential("AWS_ACCESS_KEY_ID")?,
            secret: credential("AWS_SECRET_ACCESS_KEY")?,
            session: credential("AWS_SESSION_TOKEN"),
        })
    }
}

impl Bucket {
    /// `place` is what follows `s3://`. Only a remote that is the user's own gets their keys.
    pub fn parse(place: &str, is_users_own: bool) -> Result<Self> {
        let (name, folder) = place.split_once('/').unwrap_or((place, ""));
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        {
            let help = "write s3://BUCKET/FOLDER, \
                        and give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
            return Err(Error::input("the remote names no S3 bucket").help(help));
        }
        let region = variable("AWS_REGION")
            .or_else(|| variable("AWS_DEFAULT_REGION"))
            .unwrap_or("us-east-1".into());
        let url = match variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL")) {
            Some(endpoint) => format!("{}/{name}", endpoint.trim_end_matches('/')),
            // Amazon's certificate covers only one more label.
            None if name.contains('.') => format!("https://s3.{region}.amazonaws.com/{name}"),
            None => format!("https://{name}.s3.{region}.amazonaws.com"),
        };
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        if !matches!(scheme, "http" | "https") || rest.contains('@') {
            let help = "write one such as https://s3.example.org:9000";
            return Err(Error::input("AWS_ENDPOINT_URL is not a server's URL").help(help));
        }
        let (host, top) = rest.split_once('/').unwrap_or((rest, ""));
        let default_port = if scheme == "http" { ":80" } else { ":443" };
        let parts = top.split('/').chain(folder.split('/')).filter(|part| !part.is_empty());
        Ok(Self {
            shown: format!("s3://{place}"),
            scheme: scheme.into(),
            host: host.trim_end_matches(default_port).into(),
            path: parts.map(|part| format!("/{}", url_path::encode(part))).collect(),
            region,
            keys: if is_users_own { Keys::from_environment() } else { None },
        })
    }

    /// `name` is encoded already. A redirect isn't followed, as it would take the session's token
    /// along.
    pub fn request(&self, method: &str, name: &str, body: &Digest) -> Request {
        let path = format!("{}/{name}", self.path);
        let headers = match &self.keys {
            Some(keys) => {
                let host = vec![("host", self.host.clone())];
                self.sign(keys, &format!("{method}\n{path}"), host, body, SystemTime::now())
            }
            None => Vec::new(),
        };
        let url = format!("{}://{}{path}", self.scheme, self.host);
        Request { url, headers, follows_redirects: false }
    }

    /// `target` has the method and the path, each on a line. `headers` are in the order of their
    /// names, and are returned with those that sign the request.
    fn sign(
        &self,
        keys: &Keys,
        target: &str,
        mut headers: Vec<(&'static str, String)>,
        body: &Digest,
        now: SystemTime,
    ) -> Vec<(&'static str, String)> {
        let time = humantime::format_rfc3339_seconds(now).to_string().replace(['-', ':'], "");
        headers.extend([("x-amz-content-sha256", body.to_string()), ("x-amz-date", time.clone())]);
        if let Some(token) = &keys.session {
            headers.push(("x-amz-security-token", token.clone()));
        }
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let lines: String =
            headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let request = Digest::of(format!("{target}\n\n{lines}\n{names}\n{body}"));

        let scope_parts = [&time[..8], &self.region, "s3", "aws4_request"];
        let mut signing_key = format!("AWS4{}", keys.secret).into_bytes();
        for part in scope_parts {
            signing_key = hmac_sha256(&signing_key, part);
        }
        let scope = scope_parts.join("/");
        let statement = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{request}");
        let signature = hex::encode(hmac_sha256(&signing_key, &statement));
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={names}, Signature={signature}",
            keys.id
        );
        headers.push(("authorization", authorization));
        headers
    }
}

fn hmac_sha256(key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes()).as_ref().to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The request and its signature are those of "GET Object" in Amazon's description of signing.
    #[test]
    fn amazons_example_gets_its_published_signature() {
        let bucket = Bucket { region: "us-east-1".into(), ..Bucket::parse("b", false).unwrap() };
        let keys = Keys {
            id: "AKIAIOSFODNN7EXAMPLE".into(),
            secret: "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY".into(),
            session: None,
        };
        let headers =
            vec![("host", "examplebucket.s3.amazonaws.com".into()), ("range", "bytes=0-9".into())];
        let now = humantime::parse_rfc3339("2013-05-24T00:00:00Z").unwrap();
        let signed = bucket.sign(&keys, "GET\n/test.txt", headers, &Digest::of(""), now);
        assert_eq!(
            signed.last().unwrap().1,
            "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, \
             SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, \
             Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"
        );
    }
}
