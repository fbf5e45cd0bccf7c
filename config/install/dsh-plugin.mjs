// Runs forge's hook for DeepSeek Harness, whose hook bridges have no compaction events. It needs no package.
import { execFile } from 'node:child_process'
import { randomUUID } from 'node:crypto'

export const name = 'forge'

export function apply(ctx, config) {
  const compacted = new WeakSet()
  const fresh = new WeakSet()
  const isSubagent = (session) => session.header?.origin === 'subagent'

  // Resolves to the text for the model, if there is any, and never rejects.
  const hook = (session, payload) =>
    new Promise((resolve) => {
      const [program, ...words] = config.hook
      const child = execFile(program, words, { timeout: 1500 }, (error, stdout) => {
        try {
          resolve(JSON.parse(stdout).hookSpecificOutput.additionalContext)
        } catch {
          resolve(undefined)
        }
      })
      child.stdin.on('error', () => {})
      child.stdin.end(JSON.stringify({ session_id: session.id, cwd: session.header?.cwd, ...payload }))
    }).catch(() => undefined)

  ctx.on('session/event', (session, event) => {
    if (event.type === 'turn/start' && event.data.turn === 1) fresh.add(session)
    if (isSubagent(session)) return
    if (event.type === 'compaction/start') {
      hook(session, { hook_event_name: 'PreCompact', trigger: event.data.sourceCommandId ? 'manual' : 'auto' })
    } else if (event.type === 'compaction/end' && !event.data.error) {
      compacted.add(session)
    }
  })

  // Text joins a step that is about to run anyway, so an idle agent is never woken.
  ctx.on(
    'agent/pre-step',
    async ({ agent, messages, signal, step }, next) => {
      const decision = await next() // An automatic compaction happens in here.
      const { session } = agent
      if (decision.kind === 'reject' || signal.aborted) return decision
      // DSH skips such a step, and a message would make it run.
      if (decision.messages.length === 0 && (step === 1 || messages.length > 0)) return decision
      const source = fresh.delete(session) ? 'startup' : compacted.delete(session) ? 'compact' : null
      if (isSubagent(session) && source !== 'startup') return decision
      const text = await hook(session, { hook_event_name: isSubagent(session) ? 'SubagentStart' : 'PreStep', source })
      if (!text) return decision
      const message = { id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: name } }
      return { ...decision, messages: [...decision.messages, message] }
    },
    { prepend: true },
  )
}
