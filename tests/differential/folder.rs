//! Walks the models in a folder that `check` calls native.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use flowshift_engine::definition::{self, Code, Model, NothingBound, Process, Verdict};
use flowshift_runtime::is_model_file;
use serde_json::{Value, json};

use crate::case::Case;
use crate::tally::Tally;
use crate::walk::Reference;

const KEYWORDS: &str = "and or not eq ne lt le gt ge div mod empty true false null execution task var vars variables \
    loopCounter nrOfInstances nrOfActiveInstances nrOfCompletedInstances authenticatedUserId";

struct File {
    path: PathBuf,
    bytes: Vec<u8>,
    model: Model,
}

pub async fn walk_folder(reference: &Reference, folder: &Path, seed: u64, only: &str) -> Tally {
    let site = reference.site.host();
    let read = |path: PathBuf| {
        let read = |bytes: &[u8]| definition::read(bytes, reference.dialect, &NothingBound);
        let mut bytes = fs::read(&path).unwrap();
        let mut model = read(&bytes);
        if model.processes.iter().any(|process| !process.needs.hosts.is_empty()) {
            bytes = redirected(&String::from_utf8_lossy(&bytes), &model, &site).into_bytes();
            model = read(&bytes);
        }
        File { path, bytes, model }
    };
    let files: Vec<File> = model_paths(folder).into_iter().map(read).collect();
    let mut tally = Tally::default();
    for (file, seed) in files.iter().zip(seed..).filter(|(file, _)| file.path.to_string_lossy().contains(only)) {
        for case in file.model.processes.iter().filter_map(|process| case_of(process, file, &files, &site)) {
            if let Some(walk) = tally.judge(reference, &case, seed).await {
                tally.report(&format!("{} in {}", case.key, file.path.display()), "", &walk);
            }
        }
    }
    tally
}

/// The model with its HTTP tasks aimed at the test's own server.
fn redirected(xml: &str, model: &Model, site: &str) -> String {
    let hosts = model.processes.iter().flat_map(|process| &process.needs.hosts);
    let origins = hosts.flat_map(|host| {
        let bare = host.trim_end_matches(":80").trim_end_matches(":443");
        [format!("http://{bare}"), format!("https://{bare}")]
    });
    // A namespace may be on the same host.
    let is_a_namespace = |origin: &String| xml.contains(&format!("=\"{origin}/bpmn"));
    origins.filter(|it| !is_a_namespace(it)).fold(xml.into(), |xml, it| xml.replace(&it, &format!("http://{site}")))
}

fn model_paths(path: &Path) -> BTreeSet<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| model_paths(&entry.unwrap().path())).collect(),
        Err(_) => is_model_file(&path.to_string_lossy()).then(|| path.into()).into_iter().collect(),
    }
}

/// The process with the files of what it calls, each from the nearest file that has it.
fn case_of(process: &Process, file: &File, files: &[File], site: &str) -> Option<Case> {
    let mut needed = vec![file];
    let mut case = Case { key: process.definition.key.to_string(), ..Case::default() };
    while let Some(&file) = needed.get(case.files.len()) {
        case.files.push(file.bytes.clone());
        case.variables.extend(guess_variables(&String::from_utf8_lossy(&file.bytes)));
        for process in &file.model.processes {
            is_safe_to_walk(process, site).then(|| case.survey(&process.definition))?;
            for key in &process.needs.callees {
                let shared = |other: &&File| other.path.iter().zip(&file.path).take_while(|(a, b)| a == b).count();
                if needed.iter().all(|file| file.model.process(key).is_none()) {
                    needed.extend(files.iter().filter(|file| file.model.process(key).is_some()).max_by_key(shared));
                }
            }
        }
    }
    Some(case)
}

/// A stranger's model must not make Flowable call the hosts or send the mail that it names.
fn is_safe_to_walk(process: &Process, site: &str) -> bool {
    let calls_out = process.needs.sends_mail
        || process.needs.hosts.iter().any(|host| host != site)
        || process.findings.iter().any(|finding| finding.code == Code::ComputedHost);
    process.verdict == Verdict::Native && !calls_out
}

/// Every name in an expression, with values that suit the literals beside it or the attribute around it.
fn guess_variables(xml: &str) -> BTreeMap<String, Vec<Value>> {
    let mut variables: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    let xml =
        xml.replace("#{", "${").replace("&quot;", "'").replace("&gt;", ">").replace("&lt;", "<").replace("&amp;", "&");
    for (at, _) in xml.match_indices("${") {
        let expression = xml[at + 2..].split('}').next().unwrap_or_default().replace('"', "'");
        let context = xml[..at].trim_end().trim_end_matches("<![CDATA[").rsplit([' ', '<']).next().unwrap_or_default();
        let code: String = expression.split('\'').step_by(2).collect();
        let words: Vec<_> =
            code.split(|c: char| !c.is_alphanumeric() && !"_.(".contains(c)).flat_map(|word| word.split('(')).collect();
        let mut values: Vec<Value> = expression.split('\'').skip(1).step_by(2).map(Value::from).collect();
        values.extend(
            words.iter().filter_map(|word| word.parse::<i32>().ok()).flat_map(|n| [n - 1, n, n + 1]).map(Value::from),
        );
        for name in words.iter().filter_map(|word| word.split('.').next()) {
            if name.starts_with(char::is_alphabetic) && !KEYWORDS.split(' ').any(|keyword| keyword == name) {
                variables.entry(name.into()).or_default().extend(values_for(context, &values));
            }
        }
    }
    for marker in [":collection=\"", "<loopDataInputRef>"] {
        let names = xml.split(marker).skip(1).filter_map(|rest| rest.split(['"', '<']).next());
        variables
            .extend(names.filter(|name| !name.contains('{')).map(|name| (name.into(), values_for("collection", &[]))));
    }
    if xml.contains("skipExpression") {
        variables.insert("_FLOWABLE_SKIP_EXPRESSION_ENABLED".into(), vec![json!(true)]);
    }
    variables
}

fn values_for(context: &str, literals: &[Value]) -> Vec<Value> {
    let is = |words: &[&str]| words.iter().any(|word| context.contains(word));
    match literals {
        _ if is(&["collection", "loopDataInputRef"]) => vec![json!(["ann", "bob"]), json!(["cy"])],
        [_, ..] => literals.to_vec(),
        _ if is(&["Cardinality", "priority"]) => vec![json!(1), json!(3)],
        _ if is(&["timeDuration"]) => vec![json!("PT2H")],
        _ if is(&["timeCycle"]) => vec![json!("R2/PT2H")],
        _ if is(&["Date"]) => vec![json!("2090-01-02T03:04:00Z")],
        _ if is(&["ondition", "FormalExpression", "skip"]) => vec![json!(true), json!(false)],
        _ => vec![json!("ann"), json!("bob")],
    }
}
