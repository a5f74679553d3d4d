package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// meter shows that a long job is alive: in one line that it redraws on a
// terminal, and elsewhere in a new line now and then.
type meter struct {
	out      io.Writer
	terminal bool
	started  time.Time
	stop     chan struct{}
	drawing  sync.WaitGroup

	mu    sync.Mutex
	count int
	unit  string
}

func startMeter(out io.Writer, title string) *meter {
	file, isFile := out.(*os.File)
	m := &meter{out: out, terminal: isFile && term.IsTerminal(int(file.Fd())), started: time.Now(), stop: make(chan struct{})}
	fmt.Fprintln(out, title)
	interval := 15 * time.Second
	if m.terminal {
		interval = 250 * time.Millisecond
	}
	m.drawing.Go(func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-m.stop:
				return
			case <-tick:
				m.draw(m.state())
			}
		}
	})
	return m
}

// countLines starts a new count, of the lines written to the result.
func (m *meter) countLines(unit string) io.Writer {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.count, m.unit = 0, unit
	return m
}

func (m *meter) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.count += bytes.Count(p, []byte("\n"))
	return len(p), nil
}

func (m *meter) state() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unit == "" {
		return "working"
	}
	return fmt.Sprintf("%d %s", m.count, m.unit)
}

func (m *meter) draw(state string) {
	line := fmt.Sprintf("  %6s  %s", time.Since(m.started).Round(time.Second), state)
	if m.terminal {
		fmt.Fprintf(m.out, "\r%-60s", line)
	} else {
		fmt.Fprintln(m.out, line)
	}
}

func (m *meter) finish(err error) {
	close(m.stop)
	m.drawing.Wait()
	if err != nil {
		m.draw("failed")
	} else {
		m.draw("done")
	}
	if m.terminal {
		fmt.Fprintln(m.out)
	}
}
