//! A real Flowable: the application in `tests/flowable`, on a database of its own.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fmt};

use tokio::sync::OnceCell;

use crate::{Client, Database, Port, Process, Scratch, program, repository};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V6,
    V7,
}

impl Version {
    pub const ALL: [Self; 2] = [Self::V7, Self::V6];

    /// The environment variables that name this version's shared server: its REST base, then its database.
    pub fn variables(self) -> [&'static str; 2] {
        match self {
            Self::V6 => ["TEST_FLOWABLE_6_URL", "TEST_FLOWABLE_6_SQL"],
            Self::V7 => ["TEST_FLOWABLE_7_URL", "TEST_FLOWABLE_7_SQL"],
        }
    }

    fn jar(self) -> PathBuf {
        let folder = env::var_os("TEST_FLOWABLE_JARS").map_or_else(|| repository("target/flowable"), PathBuf::from);
        let jar = folder.join(format!("flowable-{self}.jar"));
        assert!(jar.is_file(), "{} is missing; scripts/test builds it", jar.display());
        jar
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::V6 => "6.8.0",
            Self::V7 => "7.2.0",
        })
    }
}

pub struct Flowable {
    version: Version,
    url: String,
    sql_url: String,
    /// Absent from a shared server, which no test may stop.
    server: Option<Server>,
}

struct Server {
    process: Option<Process>,
    command: Command,
    database: Database,
    _port: Port,
    scratch: Scratch,
}

impl Flowable {
    /// The server that all tests share, in UTC on PostgreSQL. Use [`unique`](crate::unique) keys on it.
    ///
    /// `scripts/test` starts one for the whole run. Under a bare `cargo test`, each test program starts its own.
    pub async fn shared(version: Version) -> Self {
        static STARTED: [OnceCell<Flowable>; 2] = [OnceCell::const_new(), OnceCell::const_new()];
        let [url, sql_url] = match version.variables().map(env::var) {
            [Ok(url), Ok(sql_url)] => [url, sql_url],
            _ => {
                let started = STARTED[version as usize].get_or_init(|| Self::start(version)).await;
                [started.url.clone(), started.sql_url.clone()]
            }
        };
        Self { version, url, sql_url, server: None }
    }

    /// A server for a test that stops it, or lists or imports everything. It costs about ten seconds of CPU.
    pub async fn start(version: Version) -> Self {
        Self::builder(version).start().await
    }

    pub fn builder(version: Version) -> FlowableBuilder {
        FlowableBuilder {
            version,
            zone: "UTC".to_owned(),
            jvm_options: vec!["-XX:TieredStopAtLevel=1".to_owned(), "-XX:+UseSerialGC".to_owned()],
            properties: Vec::new(),
            database: None,
        }
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// The base of the process API, for `--upstream`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Its database, for `--from`.
    pub fn sql_url(&self) -> &str {
        &self.sql_url
    }

    /// A client of the process API, logged in.
    pub fn client(&self) -> Client {
        Client::new(&self.url).login(crate::LOGIN)
    }

    pub fn process(&mut self) -> &mut Process {
        self.server().process.as_mut().expect("Flowable is stopped")
    }

    pub fn database(&mut self) -> &mut Database {
        &mut self.server().database
    }

    /// Kills the JVM. The database stays up.
    pub fn stop(&mut self) {
        self.server().process = None;
    }

    /// Kills the JVM if it runs, and starts it on the same port and database.
    pub async fn restart(&mut self) {
        self.stop();
        let client = self.client();
        let server = self.server();
        let process = server.process.insert(Process::spawn(&mut server.command, &server.scratch.join("log"), "KILL"));
        // The port opens before the login exists.
        process.ready(|| client.answers("management/engine")).await;
    }

    fn server(&mut self) -> &mut Server {
        self.server.as_mut().expect("this Flowable is shared; use Flowable::start for one of your own")
    }
}

pub struct FlowableBuilder {
    version: Version,
    zone: String,
    jvm_options: Vec<String>,
    properties: Vec<String>,
    database: Option<Database>,
}

impl FlowableBuilder {
    /// The JVM's time zone, such as `Europe/Berlin`.
    pub fn zone(mut self, zone: &str) -> Self {
        zone.clone_into(&mut self.zone);
        self
    }

    /// A Spring property, such as `flowable.history-level`.
    pub fn property(mut self, name: &str, value: &str) -> Self {
        self.properties.push(format!("--{name}={value}"));
        self
    }

    /// Replaces the options that favour a quick start over peak speed.
    pub fn jvm_options(mut self, options: &[&str]) -> Self {
        self.jvm_options = options.iter().map(|&option| option.to_owned()).collect();
        self
    }

    /// Replaces the default, [`Database::postgres`].
    pub fn database(mut self, database: Database) -> Self {
        self.database = Some(database);
        self
    }

    pub async fn start(self) -> Flowable {
        let jar = self.version.jar();
        let database = match self.database {
            Some(database) => database,
            None => Database::postgres().await,
        };
        let (scratch, port) = (Scratch::new("flowable"), Port::reserve());
        let mut command = Command::new(program("java"));
        command.args(["-Xmx1g", "-XX:-UsePerfData"]).args(self.jvm_options);
        command.arg(format!("-Duser.timezone={}", self.zone));
        command.arg(format!("-Djava.io.tmpdir={}", scratch.path().display())).arg("-jar").arg(jar);
        command.args([format!("--server.port={port}"), format!("--spring.datasource.url={}", database.jdbc_url())]);
        command.arg("--spring.datasource.username=flowable").args(self.properties).current_dir(scratch.path());

        let mut flowable = Flowable {
            version: self.version,
            url: format!("http://{}/flowable-rest/service", port.address()),
            sql_url: database.url(),
            server: Some(Server { process: None, command, database, _port: port, scratch }),
        };
        flowable.restart().await;
        flowable
    }
}
