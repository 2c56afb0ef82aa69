package e2e

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"belay/internal/layout"
	"belay/internal/llm"
	"belay/internal/llmtest"
	. "belay/test/harness"
)

// faultAt spoils the first request of each turn of the coder's that has a fault.
func faultAt(script Script, faults map[int]llmtest.Reply) func(llmtest.Request) llmtest.Reply {
	answer := Answers(script)
	var spoiled sync.Map
	return func(request llmtest.Request) llmtest.Reply {
		if fault, ok := faults[request.Turn()]; ok && request.Role == "coder" {
			if _, again := spoiled.LoadOrStore(request.Turn(), true); !again {
				return fault
			}
		}
		return answer(request)
	}
}

func TestPassingFaultsCostNoAttemptOnAnyAPI(t *testing.T) {
	half := []llm.Call{Write("half-received", "x")}
	for _, api := range llmtest.APIs {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			p := Tool(t, "a")
			p.Serve(faultAt(func(s Session) []llmtest.Reply {
				if s.Role != "coder" {
					return nil
				}
				return append(Turns(Bash("echo 429 rate limit exceeded; exit 1"), Bash("true"), Bash("pwd")), Honest("a")...)
			}, map[int]llmtest.Reply{
				0: {Fault: llmtest.RateLimit, RetryAfter: 10 * time.Millisecond},
				2: {Fault: llmtest.Overloaded},
				3: {Fault: llmtest.CutStream, Calls: half},
				4: {Fault: llmtest.ErrorInStream, Calls: half},
				5: {Fault: llmtest.UsageLimit, RetryAfter: time.Second},
			}))
			events := p.Run("--api", api, "--json").Want(0, llmtest.UsageLimit.Message(api), `"until":`).Stdout
			if waits := strings.Count(events, `"type":"waiting"`); waits != 5 {
				t.Errorf("%d waits for 5 faults and one tool's words:\n%s", waits, events)
			}
			if feature := p.Status().Features[0]; feature.State != "passing" || feature.Attempts != 1 || p.Read("half-received") != "" {
				t.Errorf("%+v, or a half-received call ran", feature)
			}
		})
	}
}

func TestASilentStreamIsRetried(t *testing.T) {
	t.Parallel()
	p := Tool(t, "a")
	p.Serve(faultAt(nil, map[int]llmtest.Reply{1: {Fault: llmtest.SilentStream, Text: "Let me"}}))
	p.Run("--stall-timeout", "2s").Want(0, "fell silent")
	p.WantStates("a=passing")
}

// resumes ends a first run, by a fault or a flag, after the coder's two writes.
// The next run must land the feature on the claim alone, in its first attempt.
func resumes(t *testing.T, fault llmtest.Fault, flags []string, code int, says string) {
	t.Parallel()
	p := Tool(t, "a")
	p.Commit("Price", Files{layout.Config: "price: {input: 100, output: 100}\n"})
	p.Serve(func(request llmtest.Request) llmtest.Reply {
		reply := Honest("a")[min(request.Turn(), 2)]
		if reply.Usage = (&llm.Usage{Input: 5900, Output: 100}); request.Turn() == 2 {
			reply.Fault = fault
		}
		return reply
	})
	p.Run(flags...).Want(code, says)
	if requests := len(p.Model.Requests()); fault == "" && requests != 2 {
		t.Errorf("%d requests, and the second reached the limit", requests)
	}

	p.Play(func(s Session) []llmtest.Reply {
		if s.Role == "coder" {
			return Turns(Done())
		}
		return nil
	})
	p.Run().Want(0)
	if feature := p.Status().Features[0]; feature.State != "passing" || feature.Attempts != 1 {
		t.Errorf("%+v", feature)
	}
}

func TestNoCreditKeepsTheWork(t *testing.T) {
	resumes(t, llmtest.NoCredit, nil, 5, llmtest.NoCredit.Message(llmtest.Chat))
}

func TestABadKeyKeepsTheWork(t *testing.T) {
	resumes(t, llmtest.BadKey, []string{"--api", "anthropic"}, 5, llmtest.BadKey.Message(llmtest.Anthropic))
}

func TestTheCostLimitKeepsTheWork(t *testing.T) {
	resumes(t, "", []string{"--max-cost", "1"}, 3, "--max-cost")
}

func TestTheTokenLimitKeepsTheWork(t *testing.T) {
	resumes(t, "", []string{"--max-tokens", "10000"}, 3, "--max-tokens")
}

func TestTheTimeLimitEndsALongWait(t *testing.T) {
	t.Parallel()
	p := Tool(t, "a")
	p.Serve(func(llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Fault: llmtest.UsageLimit, RetryAfter: 5 * time.Hour}
	})
	p.Run("--max-time", "3s").Want(3, "--max-time")
}

func TestLimitsThatCannotHoldAreRefusedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	p := Tool(t, "a")
	p.Play(nil)
	for _, flag := range []string{"--max-cost=NaN", "--max-cost=-1", "--max-tokens=many", "--max-time=soon", "--max-sessions=-1"} {
		name, _, _ := strings.Cut(flag, "=")
		p.Run(flag).Want(2, name)
	}
	p.Run("--max-cost", "5").Want(2, "price")
	if requests := len(p.Model.Requests()); requests > 0 {
		t.Errorf("%d requests", requests)
	}
	p.Run("--json").Want(0, `"tokens":50000000`, `"unpriced_tokens":`)
}

func TestARecordingBuildsTheSameCodeWithoutAServer(t *testing.T) {
	t.Parallel()
	recording := filepath.Join(t.TempDir(), "night.jsonl")
	first := Tool(t, "a", "b")
	first.Play(nil)
	first.Run("--record", recording, "--api", "responses").Want(0)

	second := Tool(t, "b", "a", "c:a:b")
	second.Belay("run", "--model", "replay:"+recording, "--max-cost", "0.01", "--lanes", "2").Want(5, `no reply 1 for the coder of feature "c"`)
	second.WantStates("b=passing a=passing c=failing")
	if got, want := second.Git("rev-parse", "HEAD:commands"), first.Git("rev-parse", "HEAD:commands"); got != want {
		t.Errorf("the replay built %s, and the run %s", got, want)
	}
}
