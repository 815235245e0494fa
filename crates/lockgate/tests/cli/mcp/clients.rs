//! Ways to talk to a running server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use rmcp::model::{CallToolRequestParams, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};

use crate::support::Sandbox;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Era {
    Handshake,
    Modern,
}

pub const ERAS: [Era; 2] = [Era::Handshake, Era::Modern];

/// The definitions of a tier's tools.
pub fn tools(sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    sandbox.json(&[&["mcp", "tools"], flags].concat())["tools"].as_array().unwrap().clone()
}

/// rmcp's client, on the standard streams of the real binary.
pub struct Agent {
    client: RunningService<RoleClient, ClientConfig>,
    _server: tokio::process::Child,
    runtime: tokio::runtime::Runtime,
}

impl Agent {
    pub fn new(sandbox: &Sandbox, flags: &[&str]) -> Self {
        Self::connect(sandbox.lockgate(&[&["mcp", "start"], flags].concat()), Era::Handshake)
    }

    pub fn connect(command: Command, era: Era) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let lifecycle = match era {
            Era::Handshake => ClientLifecycleMode::Initialize,
            Era::Modern => {
                ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
            }
        };
        let (client, server) = runtime.block_on(async {
            let mut command = tokio::process::Command::from(command);
            let mut server =
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
            let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
            let config = ClientConfig::new(Default::default(), Implementation::new("test-agent", "1.0"));
            (config.serve_with_lifecycle(pipes, lifecycle).await.unwrap(), server)
        });
        Self { client, _server: server, runtime }
    }

    pub fn instructions(&self) -> String {
        self.client.peer_info().unwrap().instructions.clone().unwrap()
    }

    pub fn tools(&self) -> Value {
        json!(self.runtime.block_on(self.client.list_all_tools()).unwrap())
    }

    /// The structured result, once it is seen to be small and to agree with the text and with `isError`.
    pub fn try_call(&self, tool: &str, arguments: Value) -> Result<Value, ServiceError> {
        let call = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(arguments.as_object().unwrap().clone());
        let result = self.runtime.block_on(self.client.call_tool(call))?;
        assert!(json!(result).to_string().len() < 29_800);
        let answer = result.structured_content.unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(&result.content[0].as_text().unwrap().text).unwrap(),
            answer
        );
        assert_eq!(result.is_error, Some(answer["exitCode"].as_i64().unwrap() >= 2));
        Ok(answer)
    }

    /// The whole answer of a call that does its job.
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        let mut answer = self.try_call(tool, arguments).unwrap();
        assert!(answer["exitCode"].as_i64() < Some(2), "{tool}: {answer}");
        assert!(answer["stdout"].get("truncated").is_none(), "{tool}: {}", answer["stdout"]["truncated"]);
        answer["stdout"].take()
    }

    /// The message of a call that cannot.
    pub fn error(&self, tool: &str, arguments: Value) -> String {
        let answer = self.try_call(tool, arguments).unwrap();
        assert_eq!(answer["exitCode"], 2, "{tool}: {answer}");
        answer["stdout"]["error"]["message"].as_str().unwrap().to_owned()
    }
}

pub fn initialize() -> Value {
    let client = json!({"name": "by-hand", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
}

pub fn tool_call(tool: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

/// `mcp serve` on a free loopback port.
pub struct Served {
    pub process: Child,
    pub address: String,
    pub token_file: Option<String>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Served {
    pub fn new(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let arguments = [&["mcp", "serve", "--port", "0", "--output", "json"], flags].concat();
        let mut process = sandbox.lockgate(&arguments).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let endpoint: Value = serde_json::from_str(&line).unwrap();
        let address =
            endpoint["url"].as_str().unwrap().trim_start_matches("http://").trim_end_matches("/mcp");
        Self {
            process,
            address: address.to_owned(),
            token_file: endpoint["token_file"].as_str().map(str::to_owned),
        }
    }

    pub fn authorization(&self) -> String {
        let token = self.token_file.as_ref().map(|file| std::fs::read_to_string(file).unwrap());
        format!("Bearer {}", token.unwrap_or_default().trim())
    }

    /// As HTTP/1.0, so that the body comes whole and is not chunked.
    pub fn post(&self, headers: &[(&str, &str)], message: &Value) -> Response {
        let body = message.to_string();
        let mut request = format!(
            "POST /mcp HTTP/1.0\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n",
            body.len()
        );
        let host =
            Some(("Host", self.address.as_str())).filter(|_| headers.iter().all(|(name, _)| *name != "Host"));
        request.extend(host.iter().chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")));
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(format!("{request}\r\n{body}").as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    pub fn open_session(&self) -> String {
        let head = self.post(&[("Authorization", &self.authorization())], &initialize()).head;
        head.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap().to_owned()
    }

    /// The JSON-RPC answer.
    pub fn call(&self, era: Era, tool: &str, arguments: Value) -> Value {
        let authorization = self.authorization();
        let authorization = ("Authorization", authorization.as_str());
        let mut message = tool_call(tool, arguments);
        let response = if era == Era::Modern {
            message["params"]["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            let version = ("MCP-Protocol-Version", "2026-07-28");
            self.post(&[authorization, version, ("Mcp-Method", "tools/call"), ("Mcp-Name", tool)], &message)
        } else {
            self.post(&[authorization, ("Mcp-Session-Id", &self.open_session())], &message)
        };
        let event = response.body.lines().filter_map(|line| line.strip_prefix("data: ")).next_back();
        serde_json::from_str(event.unwrap_or(&response.body)).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
