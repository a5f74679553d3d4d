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
	managerPrefix    = v1alpha1.Manager + "/attachment/"
	maxManagerLength = 128 // the API server's limit
)

// FieldManager returns the field manager of an attachment's ports. It is based on the attachment's name and not its UID,
// so that it stays the same after a restore from backup.
func FieldManager(attachment string) string {
	if len(managerPrefix)+len(attachment) > maxManagerLength {
		// No object name contains a slash, so this cannot collide with the manager of a shorter name.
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

// portOwners records who owns each port of a Service. It is read from the Service's managed fields alone, so it
// does not depend on the controller's memory or on an attachment's status.
type portOwners struct {
	// unattached are the ports that belong to no attachment.
	unattached []corev1.ServicePort
	// attached has the ports of each attachment, by field manager, with only the fields that it applied.
	attached map[string][]corev1.ServicePort
	// taken has, by field manager, the ports that someone else has taken over but in which the attachment still
	// owns some fields.
	taken map[string][]corev1.ServicePort
}

func readPortOwners(service *corev1.Service) portOwners {
	owners := portOwners{attached: map[string][]corev1.ServicePort{}, taken: map[string][]corev1.ServicePort{}}
	attachments, others := map[string]*fieldpath.Set{}, fieldpath.NewSet()
	for _, entry := range service.ManagedFields {
		if isAttachment(entry) {
			attachments[entry.Manager] = fieldsOf(entry)
		} else if isApply(entry) {
			others = others.Union(fieldsOf(entry))
		}
	}
	managers, declared := slices.Sorted(maps.Keys(attachments)), lastAppliedPorts(service)
	for _, port := range service.Spec.Ports {
		// If someone declares a port exactly as it already is, no field changes and the attachment keeps its
		// fields. So check for such declarations separately.
		declaredByOther := others.Has(pathOf(port)) || slices.ContainsFunc(declared, func(d corev1.ServicePort) bool {
			return d.Name == port.Name && d.Port == port.Port
		})
		found := false
		for _, manager := range managers {
			switch fields := attachments[manager]; {
			case !fields.Has(pathOf(port)):
			case declaredByOther || found || !fields.Has(pathOf(port, "name")) || !fields.Has(pathOf(port, "targetPort")):
				owners.taken[manager] = append(owners.taken[manager], port)
			default:
				owners.attached[manager] = append(owners.attached[manager], onlyAppliedFields(port, fields))
				found = true
			}
		}
		if !found {
			owners.unattached = append(owners.unattached, port)
		}
	}
	return owners
}

// onlyAppliedFields clears the optional fields of a port that the field manager does not own.
func onlyAppliedFields(port corev1.ServicePort, fields *fieldpath.Set) corev1.ServicePort {
	if !fields.Has(pathOf(port, "nodePort")) {
		port.NodePort = 0
	}
	if !fields.Has(pathOf(port, "appProtocol")) {
		port.AppProtocol = nil
	}
	return port
}

// lastAppliedPorts returns the ports in the manifest of the last client-side apply.
func lastAppliedPorts(service *corev1.Service) []corev1.ServicePort {
	var manifest corev1.Service
	// If the annotation is malformed, use whatever part of it can be parsed.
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
	path := fieldpath.MakePathOrDie("spec", "ports",
		fieldpath.KeyByFields("port", int64(port.Port), "protocol", string(port.Protocol)))
	for _, name := range field {
		path = append(path, fieldpath.PathElement{FieldName: &name})
	}
	return path
}

// ReleaseTakenPorts returns a Service's managed fields with the attachments' ownership removed from ports that
// someone else has since changed or declared. It returns nil if there are no such ports. If the attachment simply
// stopped applying such a port, the API server could delete it although its new owner wants it.
func ReleaseTakenPorts(service *corev1.Service) ([]metav1.ManagedFieldsEntry, error) {
	taken := readPortOwners(service).taken
	if len(taken) == 0 {
		return nil, nil
	}
	// The API server drops an entry that is left empty.
	entries := slices.Clone(service.ManagedFields)
	for i, entry := range entries {
		if !isAttachment(entry) {
			continue
		}
		released := fieldpath.NewSet()
		for _, port := range taken[entry.Manager] {
			released.Insert(pathOf(port))
		}
		raw, err := fieldsOf(entry).RecursiveDifference(released).ToJSON()
		if err != nil {
			return nil, err
		}
		entries[i].FieldsV1 = metav1.NewFieldsV1(string(raw))
	}
	return entries, nil
}
