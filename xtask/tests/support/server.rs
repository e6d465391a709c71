//! An HTTP server on loopback that can misbehave on request. It stops when dropped.

use std::{
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

#[derive(Clone, Copy)]
pub enum Reply {
    Whole,
    /// Promises the whole body, and hangs up halfway.
    CutShort,
    Status(u16),
    StatusWithBody(u16),
    /// Never answers.
    Silence,
    /// Sends the body a byte at a time.
    Trickle,
}

pub struct Server {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
    is_stopping: Arc<AtomicBool>,
}

impl Server {
    /// The last of `replies` is repeated. It also acts as a proxy that answers for every host.
    pub fn start(body: Vec<u8>, replies: &[Reply]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            requests: Arc::default(),
            is_stopping: Arc::default(),
        };
        let (requests, is_stopping, replies) =
            (server.requests.clone(), server.is_stopping.clone(), replies.to_vec());
        thread::spawn(move || {
            for (index, mut stream) in listener
                .incoming()
                .flatten()
                .take_while(|_| !is_stopping.load(Ordering::SeqCst))
                .enumerate()
            {
                let read = |stream: &TcpStream| {
                    BufReader::new(stream)
                        .lines()
                        .map_while(Result::ok)
                        .take_while(|line| !line.is_empty())
                        .collect::<Vec<_>>()
                };
                let request = read(&stream).join("\n");
                if request.starts_with("CONNECT") {
                    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                    read(&stream);
                }
                requests.lock().unwrap().push(request);
                let reply = replies[index.min(replies.len() - 1)];
                let (status, sent, promised) = match reply {
                    Reply::Whole => (200, body.len(), body.len()),
                    Reply::CutShort => (200, body.len() / 2, body.len()),
                    Reply::Status(code) => (code, 0, 0),
                    Reply::StatusWithBody(code) => (code, body.len(), body.len()),
                    Reply::Trickle => (200, 0, usize::MAX >> 1),
                    Reply::Silence => {
                        let _ = std::io::copy(&mut stream, &mut std::io::sink());
                        continue;
                    }
                };
                let head = format!(
                    "HTTP/1.1 {status} X\r\nContent-Length: {promised}\r\nConnection: close\r\n\r\n"
                );
                let _ = stream.write_all(&[head.as_bytes(), &body[..sent]].concat());
                while matches!(reply, Reply::Trickle) && stream.write_all(b" ").is_ok() {
                    thread::sleep(std::time::Duration::from_millis(100));
                }
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}/dep.tar.gz", self.address)
    }

    /// Each with its headers.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}
