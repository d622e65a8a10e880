//! Random well-nested models, for which the number of visits to each task follows from the nesting alone.

use fastrand::Rng;

pub struct Shapes {
    rng: Rng,
    ids: usize,
    /// The `<process>` elements, of which `main` is the one to start.
    pub processes: String,
    /// Each task, and how often an instance that runs to its end passes it.
    pub visits: Vec<(String, usize)>,
}

/// Elements with one way in and one way out.
struct Block {
    entry: String,
    exit: String,
    xml: String,
}

impl Shapes {
    pub fn new(seed: u64) -> Self {
        let mut shapes = Self { rng: Rng::with_seed(seed), ids: 0, processes: String::new(), visits: Vec::new() };
        shapes.process("main", 4, 1);
        shapes
    }

    fn id(&mut self) -> String {
        self.ids += 1;
        format!("e{}", self.ids)
    }

    fn flow(&mut self, from: &str, to: &str, is_taken: Option<bool>) -> String {
        let condition = is_taken.map(|is_taken| format!("<conditionExpression>${{{is_taken}}}</conditionExpression>"));
        let (id, condition) = (self.id(), condition.unwrap_or_default());
        format!(r#"<sequenceFlow id="{id}" sourceRef="{from}" targetRef="{to}">{condition}</sequenceFlow>"#)
    }

    fn process(&mut self, key: &str, depth: u32, runs: usize) {
        let body = self.body(depth, runs);
        self.processes += &format!(r#"<process id="{key}">{body}</process>"#);
    }

    fn body(&mut self, depth: u32, runs: usize) -> String {
        let (start, end, block) = (self.id(), self.id(), self.block(depth, runs));
        let flows = self.flow(&start, &block.entry, None) + &self.flow(&block.exit, &end, None);
        format!(r#"<startEvent id="{start}"/><endEvent id="{end}"/>{}{flows}"#, block.xml)
    }

    /// `runs` is how many tokens will pass through the block.
    fn block(&mut self, depth: u32, runs: usize) -> Block {
        match if depth == 0 { 0 } else { self.rng.u8(..8) } {
            0 => self.activity(0, runs),
            1 | 2 => self.activity(depth, runs),
            3 | 4 => {
                let (first, second) = (self.block(depth - 1, runs), self.block(depth - 1, runs));
                let flow = self.flow(&first.exit, &second.entry, None);
                Block { entry: first.entry, exit: second.exit, xml: first.xml + &second.xml + &flow }
            }
            5 => self.branches("parallelGateway", depth, runs, |_, _, _| None),
            6 => self.branches("exclusiveGateway", depth, runs, |_, branch, chosen| Some(branch == chosen)),
            _ => self
                .branches("inclusiveGateway", depth, runs, |rng, branch, chosen| Some(branch == chosen || rng.bool())),
        }
    }

    fn branches(
        &mut self,
        gateway: &str,
        depth: u32,
        runs: usize,
        take: fn(&mut Rng, u8, u8) -> Option<bool>,
    ) -> Block {
        let (entry, exit, width) = (self.id(), self.id(), self.rng.u8(2..4));
        let chosen = self.rng.u8(..width);
        let mut xml = format!(r#"<{gateway} id="{entry}"/><{gateway} id="{exit}"/>"#);
        for branch in 0..width {
            let is_taken = take(&mut self.rng, branch, chosen);
            let block = self.block(depth - 1, if is_taken == Some(false) { 0 } else { runs });
            xml += &(self.flow(&entry, &block.entry, is_taken) + &self.flow(&block.exit, &exit, None) + &block.xml);
        }
        Block { entry, exit, xml }
    }

    fn activity(&mut self, depth: u32, runs: usize) -> Block {
        let id = self.id();
        let repeats = (self.rng.u8(..3) == 0).then(|| self.rng.usize(..4));
        let sequential = self.rng.bool();
        let repetition = repeats.map_or(String::new(), |repeats| {
            let cardinality = format!("<loopCardinality>{repeats}</loopCardinality>");
            format!(r#"<multiInstanceLoopCharacteristics isSequential="{sequential}">{cardinality}</multiInstanceLoopCharacteristics>"#)
        });
        let runs = runs * repeats.unwrap_or(1);
        let attributes = format!(r#"id="{id}" flowable:async="{}""#, self.rng.u8(..4) == 0);
        let xml = match (depth, self.rng.bool()) {
            (0, waits) => {
                self.visits.push((id.clone(), runs));
                let tag = if waits { "userTask" } else { "manualTask" };
                format!("<{tag} {attributes}>{repetition}</{tag}>")
            }
            (_, true) => format!("<subProcess {attributes}>{repetition}{}</subProcess>", self.body(depth - 1, runs)),
            (_, false) => {
                let callee = self.id();
                self.process(&callee, depth - 1, runs);
                format!(r#"<callActivity {attributes} calledElement="{callee}">{repetition}</callActivity>"#)
            }
        };
        Block { entry: id.clone(), exit: id, xml }
    }
}
