//! A real PostgreSQL or MariaDB, with one empty database for one Flowable.

use std::env;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::{Port, Process, Scratch, program};

/// Neither server runs as root, so root lends them this account (`nobody`).
const UNPRIVILEGED: u32 = 65534;

pub struct Database {
    process: Process,
    /// The scheme of its URL for sqlx, then for JDBC.
    schemes: [&'static str; 2],
    port: Port,
    _scratch: Scratch,
}

impl Database {
    /// A PostgreSQL that trades durability for speed.
    pub async fn postgres() -> Self {
        Self::postgres_with(&["fsync=off", "jit=off"]).await
    }

    /// A PostgreSQL with its stock settings, except these.
    pub async fn postgres_with(settings: &[&str]) -> Self {
        let (scratch, port) = (owned_scratch("postgres"), Port::reserve());
        let mut initdb = command("initdb", &scratch);
        initdb.args(["-D", "data", "-U", "flowable", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]);
        run(&mut initdb, &scratch).await;

        let mut server = command("postgres", &scratch);
        server.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        server.args(settings.iter().flat_map(|setting| ["-c", setting]));
        let mut process = Process::spawn(&mut server, &scratch.join("log"), "QUIT");
        let create = ["-h", "127.0.0.1", "-p", &port.to_string(), "-U", "flowable", "flowable"];
        process.ready(|| succeeds("createdb", &create)).await;
        Self { process, schemes: ["postgres", "postgresql"], port, _scratch: scratch }
    }

    /// MariaDB, unless `TEST_MYSQL_SERVER` names MySQL's `mysqld`.
    pub async fn mariadb() -> Self {
        let (scratch, port) = (owned_scratch("mariadb"), Port::reserve());
        let mysql = env::var("TEST_MYSQL_SERVER");
        let (installer, install, server, setting) = match &mysql {
            Ok(mysqld) => (&**mysqld, "--initialize-insecure", &**mysqld, "--loose-mysqlx=off"),
            Err(_) => ("mariadb-install-db", "--skip-test-db", "mariadbd", "--innodb-log-file-size=16M"),
        };
        let common = ["--no-defaults", &format!("--datadir={}", scratch.file("data")), setting];
        run(command(installer, &scratch).args(common).arg(install), &scratch).await;

        // Flowable 6.8 fails to start if its account sees other databases.
        let setup = "CREATE DATABASE flowable CHARACTER SET utf8mb4;\n\
                     CREATE USER flowable@'127.0.0.1';\n\
                     GRANT ALL ON flowable.* TO flowable@'127.0.0.1';\n";
        let mut server = command(server, &scratch);
        server.args(common).args(["--bind-address=127.0.0.1", "--skip-name-resolve", "--socket=socket"]);
        server.args(["--innodb-flush-log-at-trx-commit=0", &format!("--port={port}")]);
        server.arg(format!("--init-file={}", scratch.write("setup.sql", setup)));
        let mut process = Process::spawn(&mut server, &scratch.join("log"), "KILL");
        let query = ["--no-defaults", "-h127.0.0.1", &format!("-P{port}"), "-uflowable", "-eSELECT 1", "flowable"];
        process.ready(|| succeeds("mariadb", &query)).await;
        Self { process, schemes: ["mysql", "mariadb"], port, _scratch: scratch }
    }

    /// The URL for `flowshift import --from` and for sqlx.
    pub fn url(&self) -> String {
        format!("{}://flowable@{}/flowable", self.schemes[0], self.port.address())
    }

    pub(crate) fn jdbc_url(&self) -> String {
        format!("jdbc:{}://{}/flowable", self.schemes[1], self.port.address())
    }

    pub fn process(&mut self) -> &mut Process {
        &mut self.process
    }
}

fn owned_scratch(purpose: &str) -> Scratch {
    let scratch = Scratch::new(purpose);
    if owner(&scratch) == 0 {
        chown(scratch.path(), Some(UNPRIVILEGED), Some(UNPRIVILEGED)).expect("cannot hand over a scratch folder");
    }
    scratch
}

fn owner(scratch: &Scratch) -> u32 {
    scratch.path().metadata().expect("the scratch folder is gone").uid()
}

/// A program that runs in `scratch`, as its owner.
fn command(name: &str, scratch: &Scratch) -> Command {
    let mut command = Command::new(program(name));
    command.current_dir(scratch.path());
    if owner(scratch) == UNPRIVILEGED {
        command.uid(UNPRIVILEGED).gid(UNPRIVILEGED);
    }
    command
}

async fn run(command: &mut Command, scratch: &Scratch) {
    let mut process = Process::spawn(command, &scratch.join("log"), "TERM");
    assert!(process.exit().await.success(), "{command:?} failed:\n{}", process.log());
}

async fn succeeds(name: &str, arguments: &[&str]) -> bool {
    let mut command = tokio::process::Command::new(program(name));
    let status = command.args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).status().await;
    status.is_ok_and(|status| status.success())
}
