// Small conversations in the shapes of the three services' data exports. In each, the first reply
// was regenerated and the second input edited, and the branch that shows is not the newest.
export const T0 = 1_750_000_000;

const TREE = [
  ["u1", null, "user", "Name a colour"],
  ["a1", "u1", "assistant", "Red"],
  ["a2", "u1", "assistant", "Blue"],
  ["u2", "a2", "user", "Why?"],
  ["a3", "u2", "assistant", "The sky"],
  ["u3", "a2", "user", "Another?"],
  ["a4", "u3", "assistant", "Green"],
] as const;

export function gptNode(parent, role, content, more = {}) {
  const given = typeof content === "string" ? { content_type: "text", parts: [content] } : content;
  return { parent, message: { author: { role }, content: given, recipient: "all", ...more } };
}

export function chatGpt(title = "Colours") {
  const nodes = TREE.map(([id, parent, role, text], index) => [
    id,
    gptNode(parent ?? "system", role, text, { create_time: T0 + index + 0.25 }),
  ]);
  const hidden = { metadata: { is_visually_hidden_from_conversation: true } };
  const mapping = {
    ...Object.fromEntries(nodes.reverse()),
    root: { parent: null, message: null },
    system: gptNode("root", "system", "", hidden),
  };
  return { title, create_time: T0, mapping, current_node: "a3" };
}

export function claude(name = "Colours") {
  const chat_messages = TREE.map(([uuid, parent, role, text], index) => ({
    uuid,
    text,
    content: [{ type: "text", text, citations: [] }],
    sender: role === "user" ? "human" : role,
    created_at: new Date((T0 + index) * 1000).toISOString().replace("000Z", "250000Z"),
    attachments: [],
    files: [],
    parent_message_uuid: parent ?? "00000000-0000-4000-8000-000000000000",
  }));
  return { uuid: "c", name, chat_messages, current_leaf_message_uuid: "a3" };
}

export function openWebUi(title = "Colours") {
  const entries = TREE.map(([id, parentId, role, content], index) => [
    id,
    { id, parentId, role, content, timestamp: T0 + index + 0.25 },
  ]);
  const history = { currentId: "a3", messages: Object.fromEntries(entries) };
  return { title, created_at: T0, chat: { title, history, messages: [] } };
}
