package tunnel

import (
	"bytes"
	"encoding/binary"
	"maps"
	"net/http"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// Released gateways send these bytes. If this fails, fix the code: peers on different releases would not work together.
func TestVersion1IsReadAndWrittenUnchanged(t *testing.T) {
	wantProtocols := []string{"patchbay/1/answer/outbox", "patchbay/1/answer/traffic", "patchbay/1/ask/outbox", "patchbay/1/ask/traffic"}
	if got := slices.Sorted(maps.Keys(acceptedRoutes)); !slices.Equal(got, wantProtocols) || proofLabel != "EXPORTER-patchbay-hello" || helloPath != "/hello" {
		t.Errorf("the protocols are %q, the label %q and the path %q", got, proofLabel, helloPath)
	}

	fingerprint := strings.Repeat("ab", 32)
	framed := func(text string) []byte {
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...)
	}
	fields := `"id":"a","replicas":2,"draining":true,"trusts":["` + fingerprint + `"],"roundTrip":1000000,"proof":{"leaves":"AQ==","signature":"Ag=="}`
	want := hello{Replica{"a", 2, true}, []string{fingerprint}, time.Millisecond, &proof{[]byte{1}, []byte{2}}}
	var written bytes.Buffer
	must(t, writeHello(&written, want))
	if got, err := readHello(bytes.NewReader(framed(`{"later":1,` + fields + `}`))); err != nil || !reflect.DeepEqual(got, want) ||
		!bytes.Equal(written.Bytes(), framed("{"+fields+"}")) {
		t.Errorf("a hello is read as %+v (%v), and written as %q", got, err, written.Bytes())
	}

	target := web
	target.Hostname, target.Client = "web-0", netip.MustParseAddr("10.1.0.7")
	frozen := &http.Request{Method: http.MethodConnect, Host: "web.shop.svc:80", Header: http.Header{
		"Patchbay-Cluster": {"east"}, "Patchbay-Federation": {"default"}, "Patchbay-Mode": {"Export"}, "Patchbay-Protocol": {"TCP"},
		"Patchbay-Hostname": {"web-0"}, "Patchbay-Client": {"10.1.0.7"}, "User-Agent": nil,
	}}
	sent := target.Request(t.Context(), nil)
	if got, ok := ParseTarget(frozen); !ok || got != target || sent.Host != frozen.Host || !reflect.DeepEqual(sent.Header, frozen.Header) {
		t.Errorf("a request is read as %+v, and sent to %s with %v", got, sent.Host, sent.Header)
	}
	if reason, refused := RefusalIn(&http.Response{Header: http.Header{"Patchbay-Reason": {"NoLink"}}}); !refused || reason != NoLink {
		t.Errorf("a refusal is read as %q", reason)
	}

	socket := &recorder{}
	must(t, deliver(socket, strings.NewReader("\x00\x00\x00\x02hi\xff\xff\xff\xff"), new(buffers), func(int) {}))
	if socket.written != 2 || !socket.ended {
		t.Errorf("two bytes and an end are read as %+v", socket)
	}
}
