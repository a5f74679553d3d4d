package tunnel

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/http2"
	"pgregory.net/rapid"
)

func FuzzParseTarget(f *testing.F) {
	f.Add("web.shop.svc:80", "default", "Export", "TCP", "web-0", "10.0.0.1")
	f.Add("10.0.0.1:80", "default", "Global", "UDP", "", "")
	f.Add("[::1]:0", "../x", "", "SCTP", "a.b", "x")
	f.Fuzz(func(t *testing.T, authority, federation, mode, protocol, hostname, client string) {
		target, ok := ParseTarget(&http.Request{Method: http.MethodConnect, Host: authority, Header: http.Header{
			ClusterHeader: {"east"}, federationHeader: {federation}, modeHeader: {mode}, protocolHeader: {protocol},
			hostnameHeader: {hostname}, clientHeader: {client},
		}})
		if !ok {
			return
		}
		if _, err := netip.ParseAddrPort(authority); err == nil {
			t.Errorf("the address %q was taken for a name", authority)
		}
		if again, ok := ParseTarget(target.Request(t.Context(), nil)); !ok || again != target {
			t.Errorf("%+v came back as %+v", target, again)
		}
	})
}

func FuzzReadHello(f *testing.F) {
	var valid bytes.Buffer
	must(f, writeHello(&valid, hello{Replica: Replica{ID: "a", Replicas: 2}, Trusts: []string{strings.Repeat("b", 64)}, Proof: &proof{Leaves: []byte{1}}}))
	f.Add(valid.Bytes())
	f.Add([]byte{255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, data []byte) {
		reader := bytes.NewReader(data)
		h, err := readHello(reader)
		if err == nil && (h.ID == "" || len(data)-reader.Len() != 4+int(binary.BigEndian.Uint32(data))) {
			t.Errorf("read %+v, leaving %d bytes", h, reader.Len())
		}
	})
}

// recorder is a Socket that keeps what it is given.
type recorder struct {
	Socket
	datagrams, ended bool
	written          int
}

func (r *recorder) Datagrams() bool             { return r.datagrams }
func (r *recorder) CloseWrite() error           { r.ended = true; return nil }
func (r *recorder) Write(p []byte) (int, error) { r.written += len(p); return len(p), nil }

func FuzzDeliver(f *testing.F) {
	f.Add(append([]byte{0, 0, 0, 2, 'h', 'i', 0, 0, 0, 0}, endChunk...), false)
	f.Add([]byte{0, 1, 0, 0, 'x'}, true)
	f.Add(append(bytes.Clone(endChunk), 'x'), false)
	f.Fuzz(func(t *testing.T, data []byte, datagrams bool) {
		socket, counted := &recorder{datagrams: datagrams}, 0
		var lender buffers
		err := deliver(socket, bytes.NewReader(data), &lender, func(n int) { counted += n })
		if err == nil && (!socket.ended || !bytes.HasSuffix(data, endChunk)) {
			t.Error("a stream that was cut was taken for whole")
		}
		if socket.written > len(data) || counted != socket.written || lender.large.Load() != 0 {
			t.Errorf("wrote %d bytes of %d, counted %d, and kept %d buffers", socket.written, len(data), counted, lender.large.Load())
		}
	})
}

func FuzzFrameCounter(f *testing.F) {
	f.Add([]byte{0, 0, 4, 8, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 'x'}, uint8(5))
	f.Fuzz(func(t *testing.T, data []byte, step uint8) {
		var whole, inParts frameCounter
		wantData, wantFreed := whole.count(data)
		for len(data) > 0 {
			n := min(len(data), int(step)+1)
			gotData, gotFreed := inParts.count(data[:n])
			wantData, wantFreed, data = wantData-gotData, wantFreed-gotFreed, data[n:]
		}
		if wantData != 0 || wantFreed != 0 {
			t.Error("the count depends on how the bytes are split")
		}
	})
}

func TestFrameCounterAgreesWithTheFramer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var wire bytes.Buffer
		framer := http2.NewFramer(&wire, nil)
		var wantData, wantFreed int64
		err := framer.WriteWindowUpdate(0, linkWindow)
		for _, size := range rapid.SliceOf(rapid.IntRange(1, 5000)).Draw(t, "sizes") {
			switch size % 4 {
			case 0:
				wantData, err = wantData+int64(size), framer.WriteData(1, false, make([]byte, size))
			case 1:
				wantFreed, err = wantFreed+int64(size), framer.WriteWindowUpdate(0, uint32(size))
			case 2:
				err = framer.WriteWindowUpdate(1, uint32(size))
			default:
				err = framer.WritePing(false, [8]byte{})
			}
		}
		if data, freed := new(frameCounter).count(wire.Bytes()); data != wantData || freed != wantFreed || err != nil {
			t.Errorf("got %d and %d (%v), want %d and %d", data, freed, err, wantData, wantFreed)
		}
	})
}
