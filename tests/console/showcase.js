// A migration under way, with a definition at every step, made by real traffic.

import { admin, deploy, flowable, flows, importAll, judged, model, sample, start, work } from "./servers.js";

const ORDER = `
  <userTask id="approve" name="Approve order" flowable:candidateGroups="sales"/>
  <boundaryEvent id="late" name="After two days" attachedToRef="approve"><timerEventDefinition><timeDuration>P2D</timeDuration></timerEventDefinition></boundaryEvent>
  <userTask id="escalate" name="Escalate to manager"/>
  <scriptTask id="price" name="Work out discount" scriptFormat="groovy"><script>total * 0.9</script></scriptTask>
  <subProcess id="fulfil" name="Fulfilment">
    <startEvent id="begin"/><serviceTask id="reserve" name="Reserve stock" flowable:class="com.example.Reserve"/>
    <userTask id="pack" name="Pack and ship"/><endEvent id="shipped"/>
    <sequenceFlow id="f1" sourceRef="begin" targetRef="reserve"/><sequenceFlow id="f2" sourceRef="reserve" targetRef="pack"/>
    <sequenceFlow id="f3" sourceRef="pack" targetRef="shipped"/>
  </subProcess>`;

const times = async (count, action) => {
  for (let number = 1; number <= count; number++) await action(number);
};

/** Deploys a sample, and takes so many flows through it with each set of variables. */
async function shadowed(file, key, name, ...traffic) {
  const id = await deploy(sample(file, key, name));
  for (const [count, variables] of traffic) await times(count, async () => work(await start(key, variables)));
  await judged(
    id,
    traffic.reduce((sum, [count]) => sum + count, 0),
  );
  return id;
}

/** `total` is how many definitions there should be at least. */
export async function stageMigration(total) {
  await admin("evidence", { action: "declare" });
  const [short, long] = [2, 9].map((days) => ({ employee: "ann", days }));
  const [small, large, tampered] = [40, 700, 1099].map((amount) => ({ amount }));
  const diverging = await shadowed("expense", "expense", "Expense claim", [14, small], [3, tampered]);
  await shadowed("leave", "leave", "Leave approval", [21, short], [9, long]);
  await shadowed("expense", "invoice", "Invoice approval", [11, small], [15, large]);
  await shadowed("leave", "travel", "Travel request", [12, short], [6, long]);
  const definition = await shadowed("leave", "training", "Training request", [7, short]);
  const blocked = await deploy(
    model("order", "Order to delivery", ORDER, "start approve price fulfil end", "late escalate price"),
  );

  await times(31, (number) => start("leave", long, `leave-${number}`, flowable));
  await admin("routes", { key: "leave", percent: 100 });
  await importAll("leave");
  await admin("routes", { key: "invoice", percent: 25 });
  await times(48, (number) => start("invoice", large, `INV-2041-${number}`));
  for (const [key, count] of [
    ["expense", 12],
    ["travel", 9],
    ["training", 4],
    ["order", 17],
  ]) {
    await times(count, (number) => start(key, { ...small, ...short }, `${key}-${number}`, flowable));
  }
  const instance = await start("invoice", { ...large, supplier: "北京 Tools & Co", urgent: true }, "INV-2042-1");
  await work(instance, 1);

  const pay = {
    id: "pay",
    name: "Pay out",
    type: "system",
    backoff: [],
    action: `${process.env.CALLBACK_URL}pay?id=\${flowId}`,
    next: ["end"],
  };
  await flows("define", { id: "refund", name: "Refund", steps: [pay] });
  await times(3, (number) => flows(`start?template=refund&flowId=refund-${number}`, { amount: 25 }));

  const plain = (number) =>
    model(`process${number}`, `Back office process ${number}`, '<userTask id="work"/>', "start work end");
  await times(total - 7, (number) => deploy(plain(number), { unseen: true }));
  await admin("definitions", {});
  return { definition, diverging, blocked, instance: instance.id };
}
