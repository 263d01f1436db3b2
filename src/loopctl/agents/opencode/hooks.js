// loopctl's hooks for OpenCode, written by loopctl. `loopctl uninstall-hooks` removes the installed copy.
// Each command saves a checkpoint, and does nothing in a repository that loopctl is not set up in.
import { spawn } from "node:child_process"

// For each of loopctl's events, its command and the seconds that it may take.
const HOOKS = {}

// Gives the hook's reply. It never fails, since an error here would deny the agent's tool call.
function run(hook, payload) {
  return new Promise((resolve) => {
    const options = { cwd: payload.cwd, stdio: ["pipe", "pipe", "ignore"] }
    const child = spawn("/bin/sh", ["-c", hook.command], options)
    const timer = setTimeout(() => {
      child.kill()
      resolve("")
    }, hook.timeout * 1000)
    const finish = (output) => {
      clearTimeout(timer)
      resolve(output)
    }
    const chunks = []
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.on("close", () => finish(Buffer.concat(chunks).toString()))
    child.on("error", () => finish(""))
    child.stdin.on("error", () => {}) // A hook with nothing to do exits without reading.
    child.stdin.end(JSON.stringify(payload))
  })
    .then((output) => JSON.parse(output) ?? {})
    .catch(() => ({}))
}

export const LoopctlHooks = async ({ client, directory }) => {
  const parents = new Map()
  const created = new Set()
  // For each conversation that has started: what the model is still to be told, and how its last turn began.
  const conversations = new Map()

  function conversationOf(sessionID) {
    return parents.has(sessionID) ? conversationOf(parents.get(sessionID)) : sessionID
  }

  async function fire(event, sessionID, fields = {}) {
    if (!HOOKS[event]) return {}
    const payload = { session_id: conversationOf(sessionID), cwd: directory, ...fields }
    if (parents.has(sessionID)) payload.agent_id = sessionID
    const reply = await run(HOOKS[event], payload)
    const context = reply.hookSpecificOutput?.additionalContext
    if (context) conversations.get(sessionID)?.untold.push(context)
    if (reply.systemMessage) {
      client.tui.showToast({ body: { message: reply.systemMessage, variant: "info" } }).catch(() => {})
    }
    return reply
  }

  function takeUntold(sessionID) {
    return conversations.get(sessionID)?.untold.splice(0).join("\n\n")
  }

  async function start(sessionID) {
    if (!created.has(sessionID)) {
      const session = await client.session.get({ path: { id: sessionID } })
      if (session.data?.parentID) parents.set(sessionID, session.data.parentID)
    }
    if (parents.has(sessionID)) return
    conversations.set(sessionID, { untold: [], atWork: false, prolonged: false })
    await fire("start", sessionID, { source: created.has(sessionID) ? "startup" : "resume" })
  }

  async function stop(sessionID, conversation) {
    const prolonged = conversation.prolonged
    conversation.prolonged = false
    const messages = await client.session.messages({ path: { id: sessionID }, query: { limit: 1 } })
    const { info, parts } = messages.data.at(-1)
    // A turn that failed, or that the person broke off, is not to be carried on.
    if (info.role !== "assistant" || info.error) return
    const said = parts.filter((part) => part.type === "text").map((part) => part.text)
    const fields = { last_assistant_message: said.join("\n"), stop_hook_active: prolonged }
    const reply = await fire("stop", sessionID, fields)
    if (reply.decision !== "block") return
    conversation.prolonged = true
    const model = { providerID: info.providerID, modelID: info.modelID }
    const body = { agent: info.agent, model, variant: info.variant, parts: [{ type: "text", text: reply.reason }] }
    await client.session.promptAsync({ path: { id: sessionID }, body })
  }

  // OpenCode waits for no `event` handler, so `dispose` waits for them.
  let stopping = Promise.resolve()

  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      if (!conversations.has(sessionID)) await start(sessionID).catch(() => {})
      const conversation = conversations.get(sessionID)
      if (!conversation) return
      conversation.atWork = true
      await fire("prompt", sessionID)
      const last = parts.at(-1)
      const text = last && takeUntold(sessionID)
      if (!text) return
      parts.push({ id: `${last.id}0`, sessionID, messageID: last.messageID, type: "text", text, synthetic: true })
    },

    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.LOOPCTL_OPENCODE_SESSION = conversationOf(sessionID)
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool === "bash") await fire("command", sessionID, { tool_name: tool, tool_input: { command: args?.command } })
    },

    "tool.execute.after": async ({ tool, sessionID }, result) => {
      await fire("tool", sessionID, { tool_name: tool })
      const text = result && takeUntold(sessionID)
      if (!text) return
      const isFromMcpServer = Array.isArray(result.content)
      if (isFromMcpServer) result.content.push({ type: "text", text })
      else result.output += `\n\n${text}`
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      await fire("compact", sessionID)
    },

    event: async ({ event: { type, properties } }) => {
      const conversation = conversations.get(properties?.sessionID)
      if (type === "session.created") {
        const { id, parentID } = properties.info
        created.add(id)
        if (parentID) parents.set(id, parentID)
      } else if (type === "session.compacted" && conversation) {
        await fire("start", properties.sessionID, { source: "compact" })
      } else if (type === "session.idle" && conversation?.atWork) {
        conversation.atWork = false
        stopping = stopping.then(() => stop(properties.sessionID, conversation)).catch(() => {})
      }
    },

    dispose: async () => {
      await stopping
      for (const sessionID of conversations.keys()) await fire("end", sessionID)
    },
  }
}
