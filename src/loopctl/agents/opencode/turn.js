// The plugin that OpenCode loads for a turn that loopctl drives. It puts loopctl's permissions in their place among the
// user's, prints what OpenCode's own events leave out, and ends a turn that would wait or compact without end.
// launch.py gives it its settings, and events.py reads what it prints.
import { resolve } from "node:path"

// OpenCode's own pauses between retries are shorter. A longer one is a limit, which loopctl shows and waits out.
const LONGEST_WAIT_MS = 60_000
const MOST_COMPACTIONS_IN_A_ROW = 2

function report(type, fields = {}) {
  process.stdout.write(`${JSON.stringify({ type: `loopctl.${type}`, ...fields })}\n`)
}

// The last rule that matches counts, so the user's come after ours. Only where theirs would ask about everything do our
// allowances follow again, as the answer to that question. Ours are lists of a tool's name and its rules.
function arrange(defaults, usersRules, answers) {
  const arranged = {}
  const add = (name, rules) => {
    while (name in arranged) name += "*" // A name is a pattern too, so this gives it a second place.
    arranged[name] = rules
  }

  for (const [name, rules] of defaults) add(name, rules)
  for (const [name, given] of Object.entries(usersRules ?? {})) {
    const rules = Object.entries(typeof given === "string" ? { "*": given } : given)
    const afterQuestion = rules.findIndex(([pattern, action]) => pattern === "*" && action === "ask") + 1
    if (!afterQuestion) {
      add(name, given)
      continue
    }
    add(name, "ask")
    for (const [tool, answer] of answers) {
      if (name === "*" || name === tool) add(tool, answer)
    }
    if (afterQuestion < rules.length) add(name, Object.fromEntries(rules.slice(afterQuestion)))
  }
  return arranged
}

const HERE_DOCUMENT = /<<-?\s*(['"]?)(\w+)\1([^\n]*)\n[\s\S]*?(?:^\s*\2$|(?![\s\S]))/gm
const QUOTED_TEXT = /'([^']*)'|"((?:\\.|[^"\\`$]|\$(?!\())*)"/g
const REDIRECTION = />[>|]?(?!&[\d-])&?\s*([^\s;&|()<>]*)/g
const GUARDED_FILE = /(^|\/)(\.git|\.opencode|opencode\.jsonc?)(\/|$)/

// Spaces and the shell's signs are text inside quotes, so they must not end a word or begin a redirection.
const asOneWord = (text) => text.replace(/[\s;&|()<>]/g, "_")

// OpenCode's rules don't look at where a command's output goes, so `git show HEAD:x > ../../x` would pass them.
function forbiddenRedirection(line, folder, writable) {
  const unquoted = line
    .replace(HERE_DOCUMENT, "$3")
    .replace(QUOTED_TEXT, (_, single, double) => asOneWord(single ?? double))
    .replace(/\$\{?LOOPCTL_OUTBOX\}?/g, () => asOneWord(process.env.LOOPCTL_OUTBOX ?? "$"))
  for (const [, target] of unquoted.matchAll(REDIRECTION)) {
    const path = resolve(asOneWord(folder), target)
    const top = writable.map(asOneWord).find((top) => path.startsWith(`${top}/`))
    const isExpanded = /^~|[$`]/.test(target)
    if (path !== "/dev/null" && (!top || isExpanded || GUARDED_FILE.test(path.slice(top.length)))) return target
  }
}

function allowsAnyCommand(rules) {
  const rule = rules.bash ?? rules["*"]
  return (rule?.["*"] ?? rule) === "allow"
}

export const LoopctlTurn = async ({ client, directory }) => {
  const settings = JSON.parse(process.env.LOOPCTL_OPENCODE_TURN)
  let conversation
  let compactions = 0
  let guardsRedirections = !settings.anyCommand

  async function costOf(id) {
    const session = await client.session.get({ path: { id } })
    const children = await client.session.children({ path: { id } })
    let cost = session.data?.cost ?? 0
    for (const child of children.data ?? []) cost += await costOf(child.id)
    return cost
  }

  // OpenCode itself calls a model that it lacks an "unexpected server error".
  async function checkModel({ providerID, modelID }) {
    const offered = await client.config.providers()
    const provider = offered.data?.providers.find(({ id }) => id === providerID)
    if (offered.data && !provider?.models[modelID]) report("no_model", { providerID, modelID, hasProvider: !!provider })
  }

  async function giveUp(type, fields) {
    report(type, fields)
    await client.session.abort({ path: { id: conversation } })
  }

  return {
    config: async (config) => {
      const { [settings.lock]: _, ...usersRules } = config.permission ?? {}
      guardsRedirections &&= !allowsAnyCommand(usersRules)
      const mcpTools = Object.keys(config.mcp ?? {}).map((server) => [`${server.replace(/[^\w-]/g, "_")}_*`, "ask"])
      config.permission = arrange([...mcpTools, ...settings.defaults], usersRules, settings.answers)
      for (const agent of Object.values(config.agent ?? {})) {
        if (agent.permission) agent.permission = arrange([], agent.permission, settings.answers)
      }
      // With nobody to ask, OpenCode denies the call. That must not end the turn.
      config.experimental = { ...config.experimental, continue_loop_on_deny: true }
    },

    "chat.message": async ({ sessionID }, { message }) => {
      if (conversation) return
      if (directory !== settings.folder) {
        // OpenCode would work where the conversation began, print nothing, and never exit.
        report("elsewhere", { folder: directory })
        process.exit(1)
      }
      conversation = sessionID
      report("began", { sessionID, cost: await costOf(sessionID) })
      await checkModel(message.model)
    },

    "tool.execute.before": async ({ tool }, { args }) => {
      compactions = 0
      if (tool !== "bash" || !guardsRedirections || settings.verifyLines.includes(args.command)) return
      const target = forbiddenRedirection(args.command ?? "", resolve(directory, args.workdir ?? ""), settings.writable)
      if (target !== undefined) throw new Error(`loopctl denies writing to ${target}. Write inside the worktree.`)
    },

    event: async ({ event: { type, properties } }) => {
      if (!conversation) return
      if (type === "session.status" && properties.status.type === "retry") {
        const { message, next } = properties.status
        if (next - Date.now() > LONGEST_WAIT_MS) await giveUp("limit", { message, resetsAt: next / 1000 })
        else report("retry", { message })
      } else if (type === "session.compacted") {
        report("compacted")
        if (++compactions >= MOST_COMPACTIONS_IN_A_ROW) await giveUp("exhausted")
      } else if (type === "message.part.updated") {
        const { part } = properties
        if (part.type === "step-finish" && part.sessionID !== conversation) report("subagent_step", { part })
      } else if (type === "session.idle" && properties.sessionID === conversation) {
        report("idle")
      }
    },
  }
}
