package host

import (
	"context"
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"virtgo.kubevirt/tests/sandbox/admission"
	"virtgo.kubevirt/tests/sandbox/client"
)

// Webhook is an admission webhook for resources of one API group, in every version.
type Webhook struct {
	// Name is unique, and shows in refusals.
	Name      string
	Mutating  bool
	Group     string
	Resources []string
	// Operations defaults to create and update.
	Operations []registrationv1.OperationType
	// SkipSimulator spares the simulator's own writes the round trip.
	SkipSimulator bool
	// SkipSimulatorUpdates does the same for updates alone.
	SkipSimulatorUpdates bool
	Handle               admission.HandlerFunc
}

// Admit adds an admission webhook. It also sees dry runs.
func (h *Host) Admit(webhook Webhook) {
	if webhook.Operations == nil {
		webhook.Operations = []registrationv1.OperationType{registrationv1.Create, registrationv1.Update}
	}
	h.webhooks = append(h.webhooks, webhook)
	h.mux.Handle("POST /admit/"+webhook.Name, webhook.Handle)
}

func (h *Host) registerWebhooks(ctx context.Context, port int) error {
	meta := metav1.ObjectMeta{Name: serviceName}
	mutating := &registrationv1.MutatingWebhookConfiguration{ObjectMeta: meta}
	validating := &registrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta}
	for _, webhook := range h.webhooks {
		w := h.registration(webhook, port)
		if !webhook.Mutating {
			validating.Webhooks = append(validating.Webhooks, w)
			continue
		}
		mutating.Webhooks = append(mutating.Webhooks, registrationv1.MutatingWebhook{
			Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, NamespaceSelector: w.NamespaceSelector,
			MatchConditions: w.MatchConditions, SideEffects: w.SideEffects, TimeoutSeconds: w.TimeoutSeconds,
			AdmissionReviewVersions: w.AdmissionReviewVersions,
		})
	}
	for _, configuration := range []client.Object{mutating, validating} {
		if err := h.Live.Create(ctx, configuration); err != nil {
			return fmt.Errorf("registering webhooks: %w", err)
		}
	}
	return nil
}

func (h *Host) registration(webhook Webhook, port int) registrationv1.ValidatingWebhook {
	registration := registrationv1.ValidatingWebhook{
		Name: webhook.Name,
		ClientConfig: registrationv1.WebhookClientConfig{
			URL:      ptr.To(fmt.Sprintf("https://127.0.0.1:%d/admit/%s", port, webhook.Name)),
			CABundle: h.CA.Cert,
		},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: webhook.Operations,
			Rule:       registrationv1.Rule{APIGroups: []string{webhook.Group}, APIVersions: []string{"*"}, Resources: webhook.Resources},
		}},
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: InertLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"true"}},
		}},
		SideEffects:             ptr.To(registrationv1.SideEffectClassNone),
		TimeoutSeconds:          ptr.To[int32](30),
		AdmissionReviewVersions: []string{"v1"},
	}
	if webhook.SkipSimulator || webhook.SkipSimulatorUpdates {
		expression := fmt.Sprintf("request.userInfo.username != %q", User)
		if !webhook.SkipSimulator {
			expression += ` || request.operation != "UPDATE"`
		}
		registration.MatchConditions = []registrationv1.MatchCondition{{Name: "not-the-simulator", Expression: expression}}
	}
	return registration
}
