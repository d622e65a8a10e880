//! Reads whole call trees, a batch at a time, from one snapshot.

use std::collections::{HashMap, HashSet};

use flowshift_engine::Name;
use foldhash::fast::RandomState;

use super::rows::{Activity, Attachment, Comment, Execution, Job, Link, PastInstance, Subscription, Task};
use super::rows::{Variable, VariableTimes};
use super::tree::normalize;
use super::{Error, Reader, Root, Source, Table, TreeRows};

impl Source {
    /// The rows of each root's tree, in the order of `roots`. A root that does not exist has no rows.
    pub async fn trees(&self, roots: &[Root]) -> Result<Vec<TreeRows>, Error> {
        let mut batch = Batch::begin(self, roots.iter().cloned().map(TreeRows::new).collect()).await?;
        let instances = batch.read_instances().await?;
        let mut tasks = batch.read_tasks(&instances, &[]).await?;
        batch.read_past_sub_tasks(&mut tasks).await?;
        batch.read_belongings(&instances, &tasks).await?;
        batch.read_notes(&instances.all(), &tasks.all()).await?;
        Ok(batch.end())
    }

    /// Reads trees again without the look-ups that Flowable has no index for: comments and attachments stay as they
    /// were, and a sub-task that began and ended in between is not found.
    pub(crate) async fn trees_again(&self, earlier: &[&TreeRows]) -> Result<Vec<TreeRows>, Error> {
        let mut batch = Batch::begin(self, earlier.iter().map(|rows| rows.only_notes()).collect()).await?;
        let mut known = Vec::new();
        for rows in earlier {
            for task in rows.tasks.iter().chain(&rows.past_tasks).filter(|task| task.parent.is_some()) {
                batch.join(&task.id, rows.root.id());
                known.extend(task.instance.is_none().then_some(&*task.id));
            }
        }
        let instances = batch.read_instances().await?;
        let tasks = batch.read_tasks(&instances, &known).await?;
        batch.read_belongings(&instances, &tasks).await?;
        Ok(batch.end())
    }
}

struct Batch<'s> {
    reader: Reader<'s>,
    trees: Vec<TreeRows>,
    /// The tree of each row that others are found by.
    homes: HashMap<Name, usize, RandomState>,
}

/// Ids of one kind of row.
#[derive(Default)]
struct Ids {
    running: Vec<Name>,
    finished: Vec<Name>,
    filed: HashSet<Name, RandomState>,
}

impl Ids {
    fn all(&self) -> Vec<&str> {
        self.running.iter().chain(&self.finished).map(|id| &**id).collect()
    }

    /// `false` if the id is not new.
    fn add(&mut self, id: &Name, is_finished: bool) -> bool {
        let is_new = self.filed.insert(id.clone());
        if is_new {
            if is_finished { &mut self.finished } else { &mut self.running }.push(id.clone());
        }
        is_new
    }
}

pub(super) fn keys(ids: &[impl AsRef<str>]) -> Vec<&str> {
    ids.iter().map(AsRef::as_ref).collect()
}

/// Reads the rows whose column holds one of the keys, and files each under the tree that `$key` names.
macro_rules! gather {
    ($batch:ident.$field:ident, $table:ident, $column:literal, $keys:expr, $row:ty, $key:ident) => {
        let file = |row: $row| {
            let key = Option::<&Name>::from(&row.$key);
            if let Some(&home) = key.and_then(|key| $batch.homes.get(key)) {
                $batch.trees[home].$field.push(row);
            }
        };
        $batch.reader.each_by(Table::$table, $column, $keys, file).await?
    };
}

impl<'s> Batch<'s> {
    async fn begin(source: &'s Source, trees: Vec<TreeRows>) -> Result<Self, Error> {
        let homes = trees.iter().enumerate().map(|(index, tree)| (tree.root.id().clone(), index)).collect();
        Ok(Self { reader: source.reader().await?, trees, homes })
    }

    fn end(mut self) -> Vec<TreeRows> {
        self.trees.iter_mut().for_each(TreeRows::normalize);
        self.trees
    }

    fn roots(&self, wanted: fn(&TreeRows) -> bool) -> Vec<Name> {
        self.trees.iter().filter(|tree| wanted(tree)).map(|tree| tree.root.id().clone()).collect()
    }

    /// Makes `id` a member of the tree of `relative`, and gives that tree.
    fn join(&mut self, id: &Name, relative: &str) -> Option<&mut TreeRows> {
        let home = *self.homes.get(relative)?;
        self.homes.insert(id.clone(), home);
        self.trees.get_mut(home)
    }

    async fn read_instances(&mut self) -> Result<Ids, Error> {
        let mut instances = Ids::default();
        let roots = self.roots(|tree| matches!(tree.root, Root::Instance(_)));
        for row in self.reader.by::<Execution>(Table::Executions, "ROOT_PROC_INST_ID_", &keys(&roots)).await? {
            if let Some(tree) = self.join(&row.id, &row.root) {
                instances.running.extend(row.is_instance().then(|| row.id.clone()));
                tree.executions.push(row);
            }
        }

        let gone = self.roots(|tree| matches!(tree.root, Root::Instance(_)) && !tree.is_running());
        let mut found: Vec<PastInstance> = self.reader.by(Table::PastInstances, "ID_", &keys(&gone)).await?;
        let mut callers = instances.running.clone();
        while !found.is_empty() || !callers.is_empty() {
            for row in found.into_iter().filter(|row| row.ended.is_some()) {
                if let Some(tree) = self.join(&row.id, row.super_instance.as_ref().unwrap_or(&row.id))
                    && instances.add(&row.id, true)
                {
                    callers.push(row.id.clone());
                    tree.past_instances.push(row);
                }
            }
            found = self.reader.by(Table::PastInstances, "SUPER_PROCESS_INSTANCE_ID_", &keys(&callers)).await?;
            callers.clear();
        }
        Ok(instances)
    }

    /// All tasks but the history of sub-tasks, of which only the `known` ones are read.
    async fn read_tasks(&mut self, instances: &Ids, known: &[&str]) -> Result<Ids, Error> {
        let mut tasks = Ids::default();
        let roots = self.roots(|tree| matches!(tree.root, Root::Task(_)));
        let mut found: Vec<Task> = self.reader.by(Table::Tasks, "PROC_INST_ID_", &keys(&instances.running)).await?;
        found.extend(self.reader.by(Table::Tasks, "ID_", &keys(&roots)).await?);
        loop {
            let parents = self.file_tasks(found, &mut tasks);
            found = self.reader.by(Table::Tasks, "PARENT_TASK_ID_", &keys(&parents)).await?;
            if found.is_empty() {
                break;
            }
        }

        found = self.reader.by(Table::PastTasks, "PROC_INST_ID_", &instances.all()).await?;
        found.extend(self.reader.by(Table::PastTasks, "ID_", &[&keys(&roots), known].concat()).await?);
        self.file_past_tasks(found, &mut tasks);
        Ok(tasks)
    }

    async fn read_past_sub_tasks(&mut self, tasks: &mut Ids) -> Result<(), Error> {
        let mut found = self.reader.past_sub_tasks(&tasks.all()).await?;
        while !found.is_empty() {
            let parents = self.file_past_tasks(found, tasks);
            found = self.reader.past_sub_tasks(&keys(&parents)).await?;
        }
        Ok(())
    }

    /// Files the tasks that are new, and gives those that may be parents.
    fn file_tasks(&mut self, found: Vec<Task>, tasks: &mut Ids) -> Vec<Name> {
        let mut parents = Vec::new();
        for task in found {
            let relatives = [task.instance.as_ref(), Some(&task.id), task.parent.as_ref()];
            let relative = relatives.into_iter().flatten().find(|id| self.homes.contains_key(*id));
            if let Some(tree) = relative.and_then(|relative| self.join(&task.id, relative))
                && tasks.add(&task.id, task.ended.is_some())
            {
                parents.extend(task.may_have_sub_tasks().then(|| task.id.clone()));
                if task.ended.is_some() { &mut tree.past_tasks } else { &mut tree.tasks }.push(task);
            }
        }
        parents
    }

    /// The same for rows of history, which has the open tasks too.
    fn file_past_tasks(&mut self, mut found: Vec<Task>, tasks: &mut Ids) -> Vec<Name> {
        for open in found.extract_if(.., |task| task.ended.is_none()) {
            if let Some(&home) = self.homes.get(&open.id) {
                self.trees[home].recorded_tasks.push(open);
            }
        }
        self.file_tasks(found, tasks)
    }

    async fn read_belongings(&mut self, instances: &Ids, tasks: &Ids) -> Result<(), Error> {
        let (running, every_instance, every_task) = (&keys(&instances.running), &instances.all(), &tasks.all());
        let owned = |ids: &mut dyn Iterator<Item = &Name>| ids.cloned().collect::<Vec<_>>();
        let executions = owned(&mut self.trees.iter().flat_map(|tree| &tree.executions).map(|row| &row.id));
        // The variables of a process's task also name the instance.
        let all_tasks = self.trees.iter().flat_map(|tree| tree.tasks.iter().chain(&tree.past_tasks));
        let loose = owned(&mut all_tasks.filter(|task| task.instance.is_none()).map(|task| &task.id));
        let loose = &keys(&loose);

        gather!(self.activities, Activities, "PROC_INST_ID_", running, Activity, instance);
        gather!(self.links, Links, "PROC_INST_ID_", running, Link, instance);
        gather!(self.links, Links, "TASK_ID_", &keys(&tasks.running), Link, task);
        gather!(self.subscriptions, Subscriptions, "EXECUTION_ID_", &keys(&executions), Subscription, execution);
        gather!(self.jobs, Jobs, "PROCESS_INSTANCE_ID_", running, Job, instance);
        gather!(self.timer_jobs, TimerJobs, "PROCESS_INSTANCE_ID_", running, Job, instance);
        gather!(self.suspended_jobs, SuspendedJobs, "PROCESS_INSTANCE_ID_", running, Job, instance);
        gather!(self.dead_letter_jobs, DeadLetterJobs, "PROCESS_INSTANCE_ID_", running, Job, instance);
        gather!(self.external_jobs, ExternalJobs, "PROCESS_INSTANCE_ID_", running, Job, instance);

        gather!(self.past_activities, PastActivities, "PROC_INST_ID_", &keys(&instances.finished), Activity, instance);
        gather!(self.past_links, PastLinks, "PROC_INST_ID_", every_instance, Link, instance);
        gather!(self.past_links, PastLinks, "TASK_ID_", every_task, Link, task);
        gather!(self.details, Details, "PROC_INST_ID_", every_instance, Variable, instance);
        gather!(self.details, Details, "TASK_ID_", loose, Variable, task);
        self.read_variables(instances, loose).await
    }

    /// History repeats the value of each variable that still exists, so of those only the times are read.
    async fn read_variables(&mut self, instances: &Ids, loose_tasks: &[&str]) -> Result<(), Error> {
        let (running, finished) = (&keys(&instances.running), &keys(&instances.finished));
        gather!(self.variables, Variables, "PROC_INST_ID_", running, Variable, instance);
        gather!(self.variables, Variables, "SCOPE_ID_", running, Variable, scope);
        gather!(self.variables, Variables, "TASK_ID_", loose_tasks, Variable, task);

        self.trees.iter_mut().for_each(|tree| normalize(&mut tree.variables, |row| &row.id));
        let mut gone = Vec::new();
        for (column, owners) in [("PROC_INST_ID_", &running[..]), ("TASK_ID_", loose_tasks)] {
            let note = |times: VariableTimes| {
                let Some(&home) = times.instance.or(times.task).and_then(|owner| self.homes.get(&owner)) else {
                    return;
                };
                let variables = &mut self.trees[home].variables;
                match variables.binary_search_by(|row| row.id.cmp(&times.id)) {
                    Ok(at) => (variables[at].created, variables[at].updated) = (times.created, times.updated),
                    Err(_) => {
                        self.homes.insert(times.id.clone(), home);
                        gone.push(times.id);
                    }
                }
            };
            self.reader.each_by(Table::PastVariables, column, owners, note).await?;
        }
        gather!(self.past_variables, PastVariables, "ID_", &keys(&gone), Variable, id);
        gather!(self.past_variables, PastVariables, "PROC_INST_ID_", finished, Variable, instance);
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
