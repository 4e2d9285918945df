//! A running server, and requests to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use crate::pretrained::people::{DETECTOR, RECOGNISER, with_people};
use crate::sandbox::Sandbox;

/// Only a server that hangs takes so long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A server, which is killed when this is dropped.
pub struct Served {
    pub process: Child,
    pub caller: Caller,
    log: PathBuf,
}

/// Sends requests to a server.
#[derive(Clone)]
pub struct Caller {
    pub address: String,
    pub token: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

/// A sandbox whose `people.gallery` has the four made-up people.
pub fn with_gallery() -> Sandbox {
    let sandbox = with_people(Sandbox::new());
    sandbox.json(&format!("enrol people.gallery people --model {RECOGNISER} {DETECTOR}"));
    sandbox
}

/// A body with one vector, which differs for each number.
pub fn vector(number: usize) -> Value {
    json!({ "vectors": [[(number as f64).cos(), (number as f64).sin(), 0.5]] })
}

/// Waits until `condition` holds.
pub fn until(mut condition: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "it never came true");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Served {
    /// Starts `multiverse serve` with these arguments, on any free port.
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let log = sandbox.path(format!("{}.log", rand::random::<u64>()));
        let mut command = sandbox.command(&format!("serve {arguments} --port 0 --json"));
        let mut process = command.stdout(Stdio::piped()).stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let mut served = Self { process, caller: Caller { address: String::new(), token: String::new() }, log };
        let said: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("{}", served.log()));
        served.caller.address = said["url"].as_str().unwrap().strip_prefix("http://").unwrap().into();
        served.caller.token = said["token"].as_str().unwrap_or_default().into();
        served
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn terminate(&self) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -TERM {}", self.process.id())]).status().unwrap().success()
        );
    }

    /// Stops the server in good order, and gives its log.
    pub fn stop(mut self) -> String {
        self.terminate();
        assert!(self.process.wait().unwrap().success(), "{}", self.log());
        self.log()
    }
}

impl std::ops::Deref for Served {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Caller {
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// Sends a request such as `GET /health`. It gives `None` if no answer came.
    pub fn try_send(&self, request: &str, media_type: &str, body: &[u8]) -> Option<Reply> {
        let (method, path) = request.split_once(' ').unwrap();
        let mut request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        if !self.token.is_empty() {
            request = request.header("Authorization", format!("Bearer {}", self.token));
        }
        let request = request.header("Content-Type", media_type).header("Origin", "http://other.example");
        let config =
            ureq::Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(PATIENCE));
        let (head, mut body) = config.build().new_agent().run(request.body(body).unwrap()).ok()?.into_parts();
        Some(Reply { status: head.status.as_u16(), headers: head.headers, bytes: body.read_to_vec().ok()? })
    }

    pub fn send(&self, request: &str) -> Reply {
        self.send_bytes(request, b"")
    }

    pub fn send_bytes(&self, request: &str, body: &[u8]) -> Reply {
        self.try_send(request, "application/octet-stream", body).unwrap()
    }

    pub fn send_json(&self, request: &str, body: &Value) -> Reply {
        self.try_send(request, "application/json", body.to_string().as_bytes()).unwrap()
    }

    /// Sends these files of the sandbox as a form, each with its whole path as its name.
    pub fn send_files(&self, request: &str, sandbox: &Sandbox, files: &[&str]) -> Reply {
        let mut form = Vec::new();
        for file in files {
            write!(form, "--edge\r\nContent-Disposition: form-data; name=\"a\"; filename=\"{file}\"\r\n\r\n").unwrap();
            form.extend(std::fs::read(sandbox.path(file)).unwrap());
            form.extend(b"\r\n");
        }
        form.extend(b"--edge--\r\n");
        self.try_send(request, "multipart/form-data; boundary=edge", &form).unwrap()
    }

    /// Sends the head of a request, with one more `header`, and leaves its body to the test.
    pub fn begin(&self, request: &str, header: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let token = &self.token;
        write!(
            stream,
            "{request} HTTP/1.1\r\nHost: a\r\nConnection: close\r\nAuthorization: Bearer {token}\r\n{header}\r\n\r\n"
        )
        .unwrap();
        stream
    }

    /// The names of all classes.
    pub fn classes(&self) -> Vec<String> {
        let members = self.send("GET /v1/classes?limit=1000").ok()["members"].take();
        members.as_array().unwrap().iter().map(|class| class["label"].as_str().unwrap().into()).collect()
    }

    /// Waits until a line of the metrics is this one.
    pub fn await_metric(&self, line: &str) {
        until(|| self.send("GET /metrics").text().lines().any(|found| found == line));
    }
}

/// All that the server sends on a connection until it closes that.
pub fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    /// The JSON of a request that must have succeeded.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(matches!(self.status, 200 | 201), "{}: {}", self.status, self.text());
        serde_json::from_slice(&self.bytes).unwrap()
    }

    /// Checks that this is an error with this status and code, and gives its message.
    #[track_caller]
    pub fn is_error(&self, status: u16, code: &str) -> String {
        let body: Value = serde_json::from_slice(&self.bytes).unwrap_or_else(|_| panic!("{}", self.text()));
        assert_eq!((self.status, &body["error"]["code"]), (status, &json!(code)), "{body}");
        assert_eq!(self.headers.contains_key("retry-after"), status == 503);
        body["error"]["message"].as_str().unwrap().into()
    }
}
