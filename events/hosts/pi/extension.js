// Runs forge's hook for pi. `forge-cli setup` wrote this file, and `forge-cli setup --remove` deletes it.
import { execFile } from 'node:child_process'

const [program, ...words] = "<hook_words>"

// Resolves to a message for the model, if there is any, and never rejects.
const hook = (ctx, payload) =>
  new Promise((resolve) => {
    const session = { session_id: ctx.sessionManager.getSessionId(), transcript_path: ctx.sessionManager.getSessionFile(), cwd: ctx.cwd }
    const child = execFile(program, words, { timeout: 1500 }, (error, stdout) => {
      try {
        resolve({ customType: 'forge', content: JSON.parse(stdout).hookSpecificOutput.additionalContext, display: false })
      } catch {
        resolve(undefined)
      }
    })
    child.stdin.on('error', () => {})
    child.stdin.end(JSON.stringify({ ...session, ...payload }))
  }).catch(() => undefined)

// Text joins only a request that is coming anyway, so an idle agent is never woken.
export default function (pi) {
  let goesOn = false
  let start = {}

  pi.on('session_start', ({ reason, previousSessionFile }, ctx) => {
    const isEmpty = !ctx.sessionManager.getEntries().some((entry) => entry.type === 'message')
    const cleared = previousSessionFile?.match(/_([^_/]+)\.jsonl$/)?.[1]
    start = !isEmpty ? {} : reason === 'new' ? { source: 'clear', cleared } : { source: 'startup' }
  })

  pi.on('before_agent_start', async (event, ctx) => {
    const payload = { hook_event_name: 'UserPromptSubmit', ...start }
    start = {}
    return { message: await hook(ctx, payload) }
  })

  pi.on('session_shutdown', async ({ reason }, ctx) => {
    if (reason !== 'reload') await hook(ctx, { hook_event_name: 'SessionEnd' })
  })

  // To pi, a turn is one step with the results of its calls.
  pi.on('turn_end', async (event, ctx) => {
    goesOn = event.toolResults.length > 0 && !ctx.signal?.aborted
    const message = goesOn && event.entries && (await hook(ctx, { hook_event_name: 'PreStep' }))
    if (message) return { entries: [...event.entries, { type: 'custom_message', ...message }] }
  })

  pi.on('agent_end', () => {
    goesOn = false
  })

  pi.on('session_before_compact', async (event, ctx) => {
    await hook(ctx, { hook_event_name: 'PreCompact', trigger: event.reason === 'manual' ? 'manual' : 'auto' })
  })

  // Otherwise the next prompt brings the brief.
  pi.on('session_compact', async (event, ctx) => {
    const message = (goesOn || event.willRetry) && (await hook(ctx, { hook_event_name: 'PreStep', source: 'compact' }))
    if (message) pi.sendMessage(message)
  })
}
