//! What an operator sees: refusals, the plan, the backup, a second run, and the originals.

use std::io::Read;

use flowshift_harness::{Scratch, Version, unique};
use flowshift_import::RunState;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::models;
use crate::stage::{Stage, reason, report, text};

#[tokio::test]
async fn a_plan_changes_nothing_and_a_second_run_does_nothing() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::sequence(&["a"])).await;
    let amount = json!([{"name": "amount", "type": "bigDecimal", "value": "100.00"}]);
    let ids = [stage.start(&key, &amount).await, stage.start(&key, &amount).await];
    let scratch = Scratch::new("backup");
    let import =
        |backup: &str| stage.importer().args(["--definition", &key, "--force", "--backup", &scratch.file(backup)]);

    let plan = report(import("plan").args(["--dry-run"]), 0).await;
    assert_eq!(plan["moved"], 2);
    let sql = plan["sql"].as_array().unwrap();
    assert!(sql.iter().any(|statement| statement.to_string().contains("FROM ACT_RU_TASK")));
    assert!(
        sql.iter().all(|statement| ["SELECT", "SET", "BEGIN"]
            .iter()
            .any(|verb| statement.as_str().unwrap().starts_with(verb)))
    );
    assert!(stage.owner(&ids[0]).await == "flowable" && !stage.is_suspended_on_flowable(&ids[0]).await);

    let printed = import("first").args(["--rate", "1"]).run().await.expect(0).stdout;
    assert!(printed.starts_with("Moved to the native engine: 2\n"), "{printed}");
    assert!(stage.owner(&ids[0]).await == "light" && stage.is_suspended_on_flowable(&ids[0]).await);
    let page = stage.client.get(&format!("runtime/tasks?processDefinitionKey={key}")).await.json();
    assert_eq!([&page["total"], &page["size"], &page["data"][0]["suspended"]], [&json!(2), &json!(2), &json!(false)]);

    let mut backup = String::new();
    zstd::Decoder::new(std::fs::File::open(scratch.join("first")).unwrap())
        .unwrap()
        .read_to_string(&mut backup)
        .unwrap();
    let lines: Vec<Value> = backup.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((lines.len(), &lines[0]["version"]), (3, &json!(2)));
    assert_eq!(lines[1]["ACT_RU_VARIABLE"][0]["TEXT_"], "100.00");
    assert!(lines[1]["ACT_RU_VARIABLE"][0]["CREATE_TIME_"].is_string());
    assert_eq!(lines[1]["ACT_RU_TASK"][0]["SUSPENSION_STATE_"], 1);

    let again = report(import("second"), 0).await;
    assert_eq!([&again["moved"], &again["alreadyMoved"]], [0, 2]);
    assert!(!scratch.join("plan").exists() && !scratch.join("second").exists());

    let runs = flowshift_import::runs(&stage.runtime().await).await.unwrap();
    let runs: Vec<_> = runs.iter().map(|run| (run.state, run.expected, run.moved, run.already_moved)).collect();
    assert_eq!(runs, [(RunState::Finished, Some(2), 0, 2), (RunState::Finished, Some(2), 2, 0)]);
}

#[tokio::test]
async fn definitions_that_are_blocked_or_unproven_stay() {
    let stage = Stage::shared(Version::V7).await;
    let unproven = stage.deploy(&models::sequence(&["a"])).await;
    let id = stage.start(&unproven, "[]").await;
    let refused = report(stage.importer().args(["--definition", &unproven]), 1).await;
    assert!(reason(&refused["left"], &id).contains("--force"));

    let java =
        r#"<serviceTask id="java" flowable:class="com.example.Pay"/><sequenceFlow sourceRef="a" targetRef="java"/>"#;
    let blocked = stage.deploy(&(models::sequence(&["a"]) + java)).await;
    let caller = stage
        .deploy(&models::before_a_task("call", &format!(r#"<callActivity id="call" calledElement="{blocked}"/>"#)))
        .await;
    for key in [&blocked, &caller] {
        let id = stage.start(key, "[]").await;
        assert!(reason(&stage.import(key, 1).await["left"], &id).contains("com.example.Pay"));
        assert!(!stage.is_suspended_on_flowable(&id).await);
    }
    let left = stage.import(&blocked, 1).await["left"].to_string();
    assert!(left.contains("moves only with it"), "{left}");
}

#[tokio::test]
async fn bad_settings_stop_the_run_and_name_the_cause() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::sequence(&["a"])).await;
    let id = stage.start(&key, "[]").await;
    let (database, other) = (stage.flowable.sql_url(), Stage::shared(Version::V6).await);
    // Only its rows show that a database is another Flowable's.
    other.start(&other.deploy(&models::sequence(&["a"])).await, "[]").await;
    let wrong_login = database.replace("flowable@", "nobody:hunter2@");
    for (command, cause) in [
        (stage.importer_from(database, "Asia/Kolkata"), "an offset of +00:00 where that zone has +05:30"),
        (stage.importer_from(database, "Berlin"), "IANA"),
        (stage.importer_from("oracle://host/flowable", "UTC"), "postgres://"),
        (stage.importer_from(&wrong_login, "UTC"), "cannot connect to the database"),
        (stage.importer().args(["--table-prefix", "NO_"]), "NO_ACT_GE_PROPERTY"),
        (stage.importer().args(["--table-prefix", "x; --"]), "table prefix"),
        (stage.importer().args(["--definition", "absent"]), "no process definition has the key 'absent'"),
        (stage.importer().args(["--backup", "/dev/null/backup"]), "cannot write the backup"),
        (stage.importer().env("FLOWSHIFT_UPSTREAM_AUTH", "rest-admin:hunter2"), "FLOWSHIFT_UPSTREAM_AUTH"),
        (stage.importer_from(other.flowable.sql_url(), "UTC"), "not the same Flowable"),
    ] {
        let said = command.args(["--definition", &key, "--force"]).run().await.expect(2).stderr;
        assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
    assert!(stage.owner(&id).await == "flowable" && !stage.is_suspended_on_flowable(&id).await);
}

/// Views in a schema of their own stand for a Flowable with a `databaseTablePrefix`.
#[tokio::test]
async fn a_read_only_account_reads_prefixed_tables_of_known_versions() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::sequence(&["a"])).await;
    let id = stage.start(&key, "[]").await;
    let name = unique("reader");
    let mut database = PgConnection::connect(stage.flowable.sql_url()).await.unwrap();
    let mut run = async |sql: String| database.execute(AssertSqlSafe(sql)).await.unwrap();
    run(format!(
        "CREATE ROLE {name} LOGIN; CREATE SCHEMA {name}; GRANT USAGE ON SCHEMA {name} TO {name};
         DO $$ DECLARE t text; BEGIN FOR t IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP
           EXECUTE format('CREATE VIEW {name}.x_%s AS SELECT * FROM %s', t, t); END LOOP; END $$;
         GRANT SELECT ON ALL TABLES IN SCHEMA {name} TO {name}"
    ))
    .await;
    let url = stage.flowable.sql_url().replace("flowable@", &format!("{name}@"));
    let import = || {
        stage.importer_from(&url, "UTC").args([
            "--definition",
            &key,
            "--force",
            "--table-prefix",
            &format!("{name}.X_"),
        ])
    };
    import().run().await.expect(0);
    assert_eq!(stage.owner(&id).await, "light");

    let older = "name_, '6.4.1.3'::varchar(300) AS value_, rev_";
    run(format!("CREATE OR REPLACE VIEW {name}.x_act_ge_property AS SELECT {older} FROM act_ge_property")).await;
    assert!(import().run().await.expect(2).stderr.contains("schema version 6.4.1.3"));
    run(format!("DROP SCHEMA {name} CASCADE; DROP ROLE {name}")).await;
}

#[tokio::test]
async fn originals_are_checked_and_then_removed() {
    let stage = Stage::shared(Version::V7).await;
    let listener = r#"<userTask id="heard"><extensionElements><flowable:taskListener event="delete" expression="${1}"/></extensionElements></userTask>
        <sequenceFlow sourceRef="a" targetRef="heard"/>"#;
    let key = stage.deploy(&(models::sequence(&["a"]) + listener)).await;
    let [quiet, edited, heard] = [(); 3].map(|()| stage.start(&key, "[]"));
    let (quiet, edited, heard) = (quiet.await, edited.await, heard.await);
    stage.complete(&heard, "a").await;
    stage.import(&key, 0).await;
    let step = |name: &str| stage.importer().args([name, "--definition", &key]);
    assert_eq!(report(step("verify"), 0).await["alreadyMoved"], 3);

    let task = stage.task(&edited, "a").await;
    stage.direct.put(&format!("runtime/tasks/{task}"), json!({"priority": 1})).await.expect(200);
    for found in [report(step("verify"), 1).await, stage.import(&key, 1).await] {
        assert_eq!(found["changedOriginals"].as_array().unwrap().len(), 1);
        assert!(reason(&found["changedOriginals"], &edited).contains("tasks"));
    }

    let originals = async || {
        stage.direct.get(&format!("history/historic-process-instances?processDefinitionKey={key}")).await.rows()
    };
    assert!(reason(&report(step("finalize").args(["--dry-run"]), 1).await["left"], &heard).contains("'heard'"));
    assert_eq!(originals().await.len(), 3);
    assert_eq!(report(step("finalize"), 1).await["moved"], 1);
    assert!(originals().await.iter().all(|row| text(row, "id") != quiet));
    assert_eq!(report(step("finalize").args(["--force"]), 0).await["moved"], 2);
    assert!(originals().await.is_empty());

    assert_eq!(stage.client.get(&format!("runtime/tasks?processDefinitionKey={key}")).await.json()["total"], 3);
    stage.complete(&quiet, "a").await;
}
