// Runs forge's hook for OpenCode. `forge-cli setup` wrote this file, and `forge-cli setup --remove` deletes it.
import { execFile } from 'node:child_process'

const [program, ...words] = "<hook_words>"

// Resolves to the text for the model, if there is any, and never rejects.
const hook = (session_id, hook_event_name, more) =>
  new Promise((resolve) => {
    const child = execFile(program, words, { timeout: 1500 }, (error, stdout) => {
      try {
        resolve(JSON.parse(stdout).hookSpecificOutput.additionalContext)
      } catch {
        resolve(undefined)
      }
    })
    child.stdin.on('error', () => {})
    child.stdin.end(JSON.stringify({ session_id, hook_event_name, ...more }))
  }).catch(() => undefined)

const part = (id, { sessionID, id: messageID }, text) => ({ id, sessionID, messageID, type: 'text', text, synthetic: true })

// Text joins only a request that is coming anyway, so an idle agent is never woken.
export const Forge = async ({ directory } = {}) => {
  const starts = new Map()
  let latest // the main session that was last prompted, which /new replaces
  const summarising = new Set()
  const said = new Map() // In mid-turn OpenCode stores no text for a plugin, so it is put back after the same message.

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === 'session.created') starts.set(properties.info.id, properties.info.parentID ? 'subagent' : 'new')
    },

    'shell.env': async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID
    },

    'chat.message': async ({ sessionID }, { message, parts }) => {
      if (parts.length === 0) return
      const start = starts.get(sessionID) === 'new' && (latest ? { source: 'clear', cleared: latest } : { source: 'startup' })
      if (start) starts.delete(sessionID)
      if (!starts.has(sessionID)) latest = sessionID
      const text = await hook(sessionID, 'UserPromptSubmit', { cwd: directory, ...start })
      if (text) parts.push(part(`${parts.at(-1).id}f`, message, text))
    },

    'experimental.session.compacting': async ({ sessionID }) => {
      await hook(sessionID, 'PreCompact')
      summarising.add(sessionID)
    },

    'experimental.chat.messages.transform': async (_, { messages }) => {
      const last = messages.at(-1)?.info
      if (!last) return summarising.clear()
      if (summarising.delete(last.sessionID)) return
      const text = await hook(last.sessionID, 'PreStep')
      if (text) said.set(last.id, [...(said.get(last.id) ?? []), text])
      const user = messages.findLast(({ info }) => info.role === 'user')?.info
      for (let index = messages.length - 1; user && index >= 0; index--) {
        const { id } = messages[index].info
        if (!said.has(id)) continue
        const info = { ...user, id: `${id}f` }
        messages.splice(index + 1, 0, { info, parts: [part(`prt_${info.id}`, info, said.get(id).join('\n\n'))] })
      }
    },
  }
}
