//! Runs the executable in a home folder of its own.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use doorward_testkit::{Client, Mock};
use serde_json::Value;
use tempfile::TempDir;

const EXECUTABLE: &str = env!("CARGO_BIN_EXE_doorward");

pub struct Sandbox {
    home: TempDir,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub errors: String,
}

/// A running server, which is killed when dropped.
pub struct Serving {
    pub url: String,
    pub client: Client,
    child: Child,
    out: BufReader<ChildStdout>,
    log: PathBuf,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { home: TempDir::new().unwrap(), variables: Vec::new() }
    }

    /// Sets `DOORWARD_<name>`.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((format!("DOORWARD_{name}"), value.to_owned()));
        self
    }

    pub fn with_judge(self, mock: &Mock) -> Self {
        self.with("JUDGE_TYPE", "typesafe")
            .with("JUDGE_BASE_URL", mock.url())
            .with("JUDGE_API_KEY", "judge-marker")
    }

    pub fn with_provider(self, name: &str, mock: &Mock) -> Self {
        let sandbox =
            self.with("WEB_SEARCH_PROVIDER", name).with("WEB_SEARCH_BASE_URL", mock.url());
        sandbox.with("WEB_SEARCH_API_KEY", "search-marker")
    }

    /// The home folder, which is also the current one.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.home().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Runs `doorward` with these arguments, which are separated by spaces.
    pub fn run(&self, arguments: &str) -> Run {
        self.feed(arguments, "")
    }

    pub fn feed(&self, arguments: &str, input: &str) -> Run {
        Run::of(self.command(EXECUTABLE).args(arguments.split(' ')), input.as_bytes())
    }

    /// Runs a shell script that can call `doorward`.
    pub fn shell(&self, script: &str) -> Run {
        let ours = Path::new(EXECUTABLE).parent().unwrap().display();
        let path = format!("{ours}:{}", std::env::var("PATH").unwrap());
        Run::of(
            self.command("sh").args(["-ec", script]).env("PATH", path),
            b"a password for the script\n",
        )
    }

    /// The secret that a command prints, which must be all that it prints.
    pub fn secret(&self, arguments: &str) -> String {
        let Run { code, out, errors } = self.run(arguments);
        assert_eq!((code, errors.as_str(), out.split_whitespace().count()), (0, "", 1));
        out.strip_suffix('\n').unwrap().to_owned()
    }

    pub fn serve(&self, options: &[&str]) -> Serving {
        let log = self.home().join("server.log");
        let mut command = self.command(EXECUTABLE);
        command.args(["serve", "--listen", "127.0.0.1:0"]).args(options);
        let mut child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let (mut out, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        out.read_line(&mut line).unwrap();
        let url = line.split_whitespace().last();
        let url = url.unwrap_or_else(|| panic!("{:?}", fs::read_to_string(&log))).to_owned();
        Serving { client: Client::new(&url), url, child, out, log }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.home())
            .envs(self.variables.clone())
            .current_dir(self.home());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            errors: text(output.stderr),
        }
    }

    pub fn lines(&self) -> Vec<Value> {
        json_lines(&self.out)
    }
}

impl Serving {
    /// The greeting after its first line, on a first start.
    pub fn first_steps(&mut self) -> String {
        let lines = self.out.by_ref().lines().map(Result::unwrap);
        let mut steps = String::new();
        for line in lines {
            steps += &format!("{line}\n");
            if line.contains("account new") {
                break;
            }
        }
        steps
    }

    /// Every line of the log so far that has this message, without its time.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let mut lines = json_lines(&fs::read_to_string(&self.log).unwrap());
        lines.retain_mut(|line| {
            let line = line.as_object_mut().unwrap();
            line.remove("timestamp").is_some() && line.remove("message").unwrap() == message
        });
        lines
    }

    /// Stops the server as a service manager would, and gives the rest of what it printed.
    pub fn stop(&mut self) -> String {
        let signal = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
        assert!(self.child.wait().unwrap().success());
        std::io::read_to_string(&mut self.out).unwrap()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
