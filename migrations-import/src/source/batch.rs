//! Reads whole call trees, a batch at a time, from one snapshot.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;

use super::rows::{Activity, Attachment, Comment, Execution, Job, Link, PastInstance, Subscription, Task, Variable};
use super::{Error, Reader, Root, Source, Table, TreeRows};

/// Comments and attachments. Flowable has no index for them, so each read may scan their tables.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Notes {
    Read,
    Skip,
}

impl Source {
    /// The rows of each root's tree, in the order of `roots`. A root that does not exist has no rows.
    pub async fn trees(&self, roots: &[Root]) -> Result<Vec<TreeRows>, Error> {
        self.trees_with(roots, Notes::Read).await
    }

    pub(crate) async fn trees_with(&self, roots: &[Root], notes: Notes) -> Result<Vec<TreeRows>, Error> {
        let mut batch = Batch {
            reader: self.reader().await?,
            trees: roots.iter().cloned().map(TreeRows::new).collect(),
            homes: roots.iter().enumerate().map(|(index, root)| (root.id().to_owned(), index)).collect(),
        };
        let instances = batch.read_instances().await?;
        let tasks = batch.read_tasks(&instances).await?;
        batch.read_belongings(&instances, &tasks).await?;
        if notes == Notes::Read {
            batch.read_notes(&instances.all(), &tasks.all()).await?;
        }
        batch.trees.iter_mut().for_each(TreeRows::normalize);
        Ok(batch.trees)
    }
}

struct Batch<'s> {
    reader: Reader<'s>,
    trees: Vec<TreeRows>,
    /// The tree of each execution, instance and task.
    homes: HashMap<String, usize, RandomState>,
}

/// Ids of one kind of row.
#[derive(Default)]
struct Ids {
    running: Vec<String>,
    finished: Vec<String>,
}

impl Ids {
    fn all(&self) -> Vec<&str> {
        self.running.iter().chain(&self.finished).map(String::as_str).collect()
    }
}

pub(super) fn keys(ids: &[String]) -> Vec<&str> {
    ids.iter().map(String::as_str).collect()
}

/// Reads the rows whose column holds one of the keys, and files each under the tree that `$key` names.
macro_rules! gather {
    ($batch:ident.$field:ident, $table:ident, $column:literal, $keys:expr, $row:ty, $key:ident) => {
        let file = |row: $row| {
            let key = Option::<&String>::from(&row.$key);
            if let Some(&home) = key.and_then(|key| $batch.homes.get(key)) {
                $batch.trees[home].$field.push(row);
            }
        };
        $batch.reader.each_by(Table::$table, $column, $keys, file).await?
    };
}

impl Batch<'_> {
    fn roots(&self, wanted: fn(&Root) -> bool) -> Vec<String> {
        self.trees.iter().filter(|tree| wanted(&tree.root)).map(|tree| tree.root.id().to_owned()).collect()
    }

    /// Makes `id` a member of the tree of `relative`, and gives that tree.
    fn join(&mut self, id: &str, relative: &str) -> Option<&mut TreeRows> {
        let home = *self.homes.get(relative)?;
        self.homes.insert(id.to_owned(), home);
        self.trees.get_mut(home)
    }

    async fn read_instances(&mut self) -> Result<Ids, Error> {
        let mut instances = Ids::default();
        let roots = self.roots(|root| matches!(root, Root::Instance(_)));
        for row in self.reader.by::<Execution>(Table::Executions, "ROOT_PROC_INST_ID_", &keys(&roots)).await? {
            if let Some(tree) = self.join(&row.id, &row.root) {
                instances.running.extend(row.is_instance().then(|| row.id.clone()));
                tree.executions.push(row);
            }
        }

        let gone: Vec<_> = roots.into_iter().filter(|root| !self.trees[self.homes[root]].is_running()).collect();
        let mut found: Vec<PastInstance> = self.reader.by(Table::PastInstances, "ID_", &keys(&gone)).await?;
        let mut callers = instances.running.clone();
        let mut seen = HashSet::new();
        while !found.is_empty() || !callers.is_empty() {
            for row in found.into_iter().filter(|row| row.ended.is_some() && seen.insert(row.id.clone())) {
                if let Some(tree) = self.join(&row.id, row.super_instance.as_ref().unwrap_or(&row.id)) {
                    callers.push(row.id.clone());
                    instances.finished.push(row.id.clone());
                    tree.past_instances.push(row);
                }
            }
            found = self.reader.by(Table::PastInstances, "SUPER_PROCESS_INSTANCE_ID_", &keys(&callers)).await?;
            callers.clear();
        }
        Ok(instances)
    }

    async fn read_tasks(&mut self, instances: &Ids) -> Result<Ids, Error> {
        let mut tasks = Ids::default();
        let roots = self.roots(|root| matches!(root, Root::Task(_)));
        let mut found: Vec<Task> = self.reader.by(Table::Tasks, "PROC_INST_ID_", &keys(&instances.running)).await?;
        found.extend(self.reader.by(Table::Tasks, "ID_", &keys(&roots)).await?);
        let mut seen = HashSet::new();
        loop {
            let parents = self.file_tasks(found, &mut seen, &mut tasks.running);
            found = self.reader.by(Table::Tasks, "PARENT_TASK_ID_", &keys(&parents)).await?;
            if found.is_empty() {
                break;
            }
        }

        found = self.reader.by(Table::PastTasks, "PROC_INST_ID_", &instances.all()).await?;
        let mut wanted = roots;
        let mut parents = tasks.running.clone();
        loop {
            found.extend(self.reader.by(Table::PastTasks, "ID_", &keys(&wanted)).await?);
            for open in found.extract_if(.., |task| task.ended.is_none()) {
                if let Some(&home) = self.homes.get(&open.id) {
                    self.trees[home].recorded_tasks.push(open);
                }
            }
            parents.extend(self.file_tasks(std::mem::take(&mut found), &mut seen, &mut tasks.finished));
            let source = self.reader.source;
            wanted =
                parents.drain(..).filter_map(|id| source.sub_tasks().by_parent.get(&id).cloned()).flatten().collect();
            if wanted.is_empty() {
                return Ok(tasks);
            }
        }
    }

    /// Files the tasks that are new, and gives those that may be parents.
    fn file_tasks(&mut self, tasks: Vec<Task>, seen: &mut HashSet<String>, ids: &mut Vec<String>) -> Vec<String> {
        let mut parents = Vec::new();
        for task in tasks.into_iter().filter(|task| seen.insert(task.id.clone())) {
            let relatives = [task.instance.as_ref(), Some(&task.id), task.parent.as_ref()];
            let relative = relatives.into_iter().flatten().find(|id| self.homes.contains_key(*id));
            if let Some(tree) = relative.and_then(|relative| self.join(&task.id, relative)) {
                ids.push(task.id.clone());
                parents.extend(task.may_have_sub_tasks().then(|| task.id.clone()));
                if task.ended.is_some() { &mut tree.past_tasks } else { &mut tree.tasks }.push(task);
            }
        }
        parents
    }

    async fn read_belongings(&mut self, instances: &Ids, tasks: &Ids) -> Result<(), Error> {
        let (running, every_instance, every_task) = (&keys(&instances.running), &instances.all(), &tasks.all());
        let owned = |ids: &mut dyn Iterator<Item = &String>| ids.cloned().collect::<Vec<_>>();
        let executions = owned(&mut self.trees.iter().flat_map(|tree| &tree.executions).map(|row| &row.id));
        // The variables of a process's task also name the instance.
        let all_tasks = self.trees.iter().flat_map(|tree| tree.tasks.iter().chain(&tree.past_tasks));
        let loose = owned(&mut all_tasks.filter(|task| task.instance.is_none()).map(|task| &task.id));
        let loose = &keys(&loose);

        gather!(self.activities, Activities, "PROC_INST_ID_", running, Activity, instance);
        gather!(self.variables, Variables, "PROC_INST_ID_", running, Variable, instance);
        gather!(self.variables, Variables, "SCOPE_ID_", running, Variable, scope);
        gather!(self.variables, Variables, "TASK_ID_", loose, Variable, task);
        gather!(self.links, Links, "PROC_INST_ID_", running, Link, instance);
        gather!(self.links, Links, "TASK_ID_", &keys(&tasks.running), Link, task);
        gather!(self.subscriptions, Subscriptions, "EXECUTION_ID_", &keys(&executions), Subscription, execution);
        gather!(self.jobs, Jobs, "PROCESS_INSTANCE_ID_", running, Job, instance);
        gather!(self.timer_jobs, TimerJobs, "PROCESS_INSTANCE_ID_", running, Job, instance);
        gather!(self.suspended_jobs, SuspendedJobs, "PROCESS_INSTANCE_ID_", running, Job, instance);
        gather!(self.dead_letter_jobs, DeadLetterJobs, "PROCESS_INSTANCE_ID_", running, Job, instance);
        gather!(self.external_jobs, ExternalJobs, "PROCESS_INSTANCE_ID_", running, Job, instance);

        gather!(self.past_activities, PastActivities, "PROC_INST_ID_", &keys(&instances.finished), Activity, instance);
        gather!(self.past_variables, PastVariables, "PROC_INST_ID_", every_instance, Variable, instance);
        gather!(self.past_variables, PastVariables, "TASK_ID_", loose, Variable, task);
        gather!(self.past_links, PastLinks, "PROC_INST_ID_", every_instance, Link, instance);
        gather!(self.past_links, PastLinks, "TASK_ID_", every_task, Link, task);
        gather!(self.details, Details, "PROC_INST_ID_", every_instance, Variable, instance);
        gather!(self.details, Details, "TASK_ID_", loose, Variable, task);
        Ok(())
    }

    async fn read_notes(&mut self, instances: &[&str], tasks: &[&str]) -> Result<(), Error> {
        gather!(self.comments, Comments, "PROC_INST_ID_", instances, Comment, instance);
        gather!(self.comments, Comments, "TASK_ID_", tasks, Comment, task);
        gather!(self.attachments, Attachments, "PROC_INST_ID_", instances, Attachment, instance);
        gather!(self.attachments, Attachments, "TASK_ID_", tasks, Attachment, task);
        Ok(())
    }
}
