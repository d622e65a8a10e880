// What the admin API answers, and what a page is given. The Rust files of the same names are the source.

export interface Status {
  flowableVersion: string | null;
  shadows: boolean;
  mayOwn: boolean;
  storeAnswers: boolean;
  storeIsNearlyFull: boolean;
  breakerIsOpen: boolean;
}

export interface Context {
  /** The id in the page's address. */
  id: string;
  query: URLSearchParams;
  status: Status;
  /** Runs a task now, and then at intervals for as long as the page is shown. */
  keepFresh(seconds: number, task: () => Promise<void>): Promise<void>;
  /** Runs a task whose failure makes the page stale, and says so if it does. */
  background(task: () => Promise<void>): void;
  /** Runs a task once the page is in the document. */
  onShown(task: () => Promise<void>): void;
}

/** What an element can be given to hold. The falsy ones are left out. */
export type Child = Node | string | null | undefined | false | Child[];

export interface Page {
  title: string;
  content: HTMLElement;
}

export type Step = "blocked" | "shadowing" | "ready" | "split" | "native";

export interface Tally {
  matched: number;
  diverged: number;
  unverified: number;
}

export interface Standing {
  id: string;
  key: string;
  tenant: string;
  version: number;
  name: string | null;
  isFlow: boolean;
  suspended: boolean;
  step: Step;
  evidence: {
    verdict: "blocked" | "diverging" | "not-enough-evidence" | "ready";
    flows: Tally;
    coverage: number;
    missing: string[];
  } | null;
  route: {
    percent: number;
    ramping: boolean;
    applies: boolean;
    standIn: string | null;
    changed: string;
    origin: string;
  } | null;
}

export interface Running {
  flowable: number | null;
  native: number;
}

export interface Census {
  total: Running;
  definitions: Record<string, Running | undefined>;
  unread: number;
  flowableError: string | null;
}

export interface Finding {
  kind: "warning" | "unbound" | "blocker" | "rejected";
  code: string;
  line: number;
  element: string | null;
  message: string;
}

export interface Example {
  at: string;
  instance: string;
  request: string | null;
  flowable: string;
  native: string;
  diff: string;
}

export interface Divergence {
  element: string;
  field: string;
  count: number;
  examples: Example[];
}

export interface Report {
  trial: string | null;
  flows: Tally;
  transitions: Tally;
  reads: Tally;
  notSampled: number;
  coverage: { seen: number; total: number };
  divergences: Divergence[];
  diagram?: string;
}

export interface Detail extends Standing {
  versions: [id: string, version: number][];
  diagram: string | null;
  findings: Finding[];
  report: Report | null;
  remarks: [label: string, text: string][];
  trial: Report | null;
}

export interface Sides extends Divergence {
  definition: Standing;
  diagrams: ([flowable: string, native: string] | null)[];
}

export interface Instance {
  id: string;
  engine: "flowable" | "native";
  businessKey: string | null;
  processDefinitionId: string;
  processDefinitionName: string | null;
  superProcessInstanceId: string | null;
  tenantId: string | null;
  startUserId: string | null;
  startTime: string | null;
  endTime: string | null;
  deleteReason: string | null;
  suspended: boolean;
}

export interface Found {
  instances: Instance[];
  hasMore: boolean;
  errors: string[];
}

export interface InstanceView extends Instance {
  diagram: string | null;
  tokens: { id: string; activityId: string; name: string | null; kind: string | null }[];
  tasks: { executionId: string | null; name: string | null; assignee: string | null; createTime: string | null }[];
  variables: {
    executionId: string | null;
    taskId: string | null;
    /** The value is JSON text. */
    variable: { name: string; type: string | null; value: string | null };
  }[];
  trail: {
    activityId: string;
    activityName: string | null;
    activityType: string;
    assignee: string | null;
    calledProcessInstanceId: string | null;
    startTime: string;
    endTime: string | null;
  }[];
  cutShort: string[];
}

export interface Letter {
  id: string;
  instance: string;
  businessKey: string | null;
  definition: string;
  definitionName: string | null;
  element: string | null;
  created: string;
  error: string | null;
}

export interface Run {
  kind: "import" | "lazy" | "history" | "rollback";
  scope: string[];
  state: "running" | "finished" | "interrupted" | "failed" | "lost";
  startedMillis: number;
  updatedMillis: number;
  expected: number | null;
  moved: number;
  alreadyMoved: number;
  left: number;
  changedOriginals: number;
  longestPauseMillis: number;
}

export interface Checked {
  verdict: "native" | "native-once-bound" | "blocked" | "rejected";
  findings: Finding[];
  forbiddenHosts: string[];
}
