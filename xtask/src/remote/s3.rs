//! Requests to S3, signed with Signature Version 4.

use super::address::credential;
use crate::{
    model::{Digest, Error, Result, variable},
    net::Request,
};
use ring::hmac;
use std::time::SystemTime;

pub struct Bucket {
    /// As the user wrote it.
    pub shown: String,
    scheme: String,
    host: String,
    /// Encoded, and with no `/` at its end.
    path: String,
    region: String,
    keys: Option<Keys>,
}

struct Keys {
    id: String,
    secret: String,
    session: Option<String>,
}

impl Bucket {
    /// `place` is what follows `s3://`. Only a remote that is the user's own gets their keys.
    pub fn parse(place: &str, is_users_own: bool) -> Result<Self> {
        let (name, folder) = place.split_once('/').unwrap_or((place, ""));
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        {
            return Err(Error::input("the remote names no S3 bucket")
                .help("write s3://BUCKET/FOLDER, and give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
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
        let is_web = |(scheme, rest): &(&str, &str)| {
            ["http", "https"].contains(scheme) && !rest.contains('@')
        };
        let (scheme, rest) = url.split_once("://").filter(is_web).ok_or_else(|| {
            Error::input("AWS_ENDPOINT_URL is not a server's URL")
                .help("write one such as https://s3.example.org:9000")
        })?;
        let (host, top) = rest.split_once('/').unwrap_or((rest, ""));
        let path = top.split('/').chain(folder.split('/')).filter(|part| !part.is_empty());
        let keys = credential("AWS_ACCESS_KEY_ID")
            .zip(credential("AWS_SECRET_ACCESS_KEY"))
            .filter(|_| is_users_own);
        Ok(Self {
            shown: format!("s3://{place}"),
            scheme: scheme.into(),
            host: host.trim_end_matches(if scheme == "http" { ":80" } else { ":443" }).into(),
            path: path.map(|part| format!("/{}", super::transport::encode(part))).collect(),
            region,
            keys: keys.map(|(id, secret)| Keys {
                id,
                secret,
                session: credential("AWS_SESSION_TOKEN"),
            }),
        })
    }

    /// `name` is encoded already. A redirect isn't followed, as it would take the session's token
    /// along.
    pub fn request(&self, method: &str, name: &str, body: &Digest) -> Request {
        let path = format!("{}/{name}", self.path);
        let headers =
            self.keys.as_ref().map(|keys| self.sign(keys, method, &path, body, SystemTime::now()));
        let url = format!("{}://{}{path}", self.scheme, self.host);
        Request { url, headers: headers.unwrap_or_default(), follows_redirects: false }
    }

    fn sign(
        &self,
        keys: &Keys,
        method: &str,
        path: &str,
        body: &Digest,
        now: SystemTime,
    ) -> Vec<(&'static str, String)> {
        let time = humantime::format_rfc3339_seconds(now).to_string().replace(['-', ':'], "");
        let mut headers = vec![
            ("host", self.host.clone()),
            ("x-amz-content-sha256", body.to_string()),
            ("x-amz-date", time.clone()),
        ];
        headers.extend(keys.session.clone().map(|token| ("x-amz-security-token", token)));
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let lines: String =
            headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let request = Digest::of(format!("{method}\n{path}\n\n{lines}\n{names}\n{body}"));

        let scope = [&time[..8], &self.region, "s3", "aws4_request"];
        let statement = format!("AWS4-HMAC-SHA256\n{time}\n{}\n{request}", scope.join("/"));
        let chain = |key: Vec<u8>, text: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
        };
        let signature = scope
            .into_iter()
            .chain([statement.as_str()])
            .fold(format!("AWS4{}", keys.secret).into_bytes(), chain);
        let (id, scope, signature) = (&keys.id, scope.join("/"), hex::encode(signature));
        headers.push((
            "authorization",
            format!("AWS4-HMAC-SHA256 Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"),
        ));
        headers
    }
}
