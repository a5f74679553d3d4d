package derive

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/names"
)

const (
	managerPrefix = v1alpha1.Manager + "/attachment/"
	maxManager    = 128 // the API server's limit
)

// Manager is the field manager of an attachment's ports. It follows from the
// name and not the UID, so that it still fits after a restore from backup.
func Manager(attachment string) string {
	if len(managerPrefix)+len(attachment) > maxManager {
		// The slash keeps this apart from every plain name.
		return managerPrefix + attachment[:63] + "/" + names.Hash(attachment)
	}
	return managerPrefix + attachment
}

// Managers returns the field managers of the attachments that have fields on a Service.
func Managers(service *corev1.Service) []string {
	var managers []string
	for _, entry := range service.ManagedFields {
		if isAttachment(entry) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

func isAttachment(entry metav1.ManagedFieldsEntry) bool {
	return isApply(entry) && strings.HasPrefix(entry.Manager, managerPrefix)
}

func isApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" && entry.FieldsV1 != nil
}

// ledger says whose each port of a Service is. The Service itself is the only
// record, so nothing is lost with a restart or with an attachment's status.
type ledger struct {
	// owners are the ports that are no attachment's.
	owners []corev1.ServicePort
	// held has each manager's ports, with only the fields that it applied.
	held map[string][]corev1.ServicePort
	// ceded has the ports in which a manager still has fields, though they are another's now.
	ceded map[string][]corev1.ServicePort
}

func readLedger(service *corev1.Service) ledger {
	l := ledger{held: map[string][]corev1.ServicePort{}, ceded: map[string][]corev1.ServicePort{}}
	attachments, others := map[string]*fieldpath.Set{}, fieldpath.NewSet()
	for _, entry := range service.ManagedFields {
		if isAttachment(entry) {
			attachments[entry.Manager] = fieldsOf(entry)
		} else if isApply(entry) {
			others = others.Union(fieldsOf(entry))
		}
	}
	managers, declared := slices.Sorted(maps.Keys(attachments)), lastApplied(service)
	for _, port := range service.Spec.Ports {
		// Declaring a port just as it stands changes no field, so the attachment loses none.
		theirs := others.Has(pathOf(port)) || slices.ContainsFunc(declared, func(d corev1.ServicePort) bool {
			return d.Name == port.Name && d.Port == port.Port
		})
		attached := false
		for _, manager := range managers {
			switch fields := attachments[manager]; {
			case !fields.Has(pathOf(port)):
			case theirs || attached || !fields.Has(pathOf(port, "name")) || !fields.Has(pathOf(port, "targetPort")):
				l.ceded[manager] = append(l.ceded[manager], port)
			default:
				l.held[manager], attached = append(l.held[manager], applied(port, fields)), true
			}
		}
		if !attached {
			l.owners = append(l.owners, port)
		}
	}
	return l
}

// applied strips a port of the optional fields that are not among a manager's.
func applied(port corev1.ServicePort, fields *fieldpath.Set) corev1.ServicePort {
	if !fields.Has(pathOf(port, "nodePort")) {
		port.NodePort = 0
	}
	if !fields.Has(pathOf(port, "appProtocol")) {
		port.AppProtocol = nil
	}
	return port
}

// lastApplied returns the ports in the manifest of the last client-side apply.
func lastApplied(service *corev1.Service) []corev1.ServicePort {
	var manifest corev1.Service
	// What can be read of a damaged annotation is all there is to go by.
	_ = json.Unmarshal([]byte(service.Annotations[corev1.LastAppliedConfigAnnotation]), &manifest)
	return manifest.Spec.Ports
}

func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if err := fields.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
		return fieldpath.NewSet()
	}
	return fields
}

// pathOf is the path of a port, or of one of its fields, in managed fields.
func pathOf(port corev1.ServicePort, field ...string) fieldpath.Path {
	path := fieldpath.MakePathOrDie("spec", "ports", fieldpath.KeyByFields("port", int64(port.Port), "protocol", string(port.Protocol)))
	for _, name := range field {
		path = append(path, fieldpath.PathElement{FieldName: &name})
	}
	return path
}

// ReleaseTakenPorts returns a Service's managed fields less the attachments' share in ports
// that someone else has since changed or declared, or nil if they have none.
// Merely to stop applying such a port could delete it from under its new owner.
func ReleaseTakenPorts(service *corev1.Service) ([]metav1.ManagedFieldsEntry, error) {
	ceded := readLedger(service).ceded
	if len(ceded) == 0 {
		return nil, nil
	}
	// The API server drops an entry that is left empty.
	entries := slices.Clone(service.ManagedFields)
	for i, entry := range entries {
		if !isAttachment(entry) {
			continue
		}
		gone := fieldpath.NewSet()
		for _, port := range ceded[entry.Manager] {
			gone.Insert(pathOf(port))
		}
		raw, err := fieldsOf(entry).RecursiveDifference(gone).ToJSON()
		if err != nil {
			return nil, err
		}
		entries[i].FieldsV1 = metav1.NewFieldsV1(string(raw))
	}
	return entries, nil
}
