package follow

import "github.com/ogive-project/ogive/schemas"

// keepAlerts adds a message's alerts to those that Alertmanager has yet to hear of.
// Of a replay it keeps only the ends, which the predecessor may not have sent: an
// old beginning would page someone again.
func (f *follower) keepAlerts(alerts []schemas.Alert) {
	for _, alert := range alerts {
		if f.Alertmanager != nil && (alert.State == schemas.AlertResolved || !f.replaying()) {
			f.alerts, f.notified = append(f.alerts, alert), false
		}
	}
}

// notifyAlertmanager says which incidents are open, once the follower knows that.
func (f *follower) notifyAlertmanager() {
	if f.Alertmanager != nil && !f.notified && !f.replaying() {
		f.Alertmanager.Set(f.model, f.loop.Announced(), f.alerts)
		f.alerts, f.notified = nil, true
	}
}

// leaveAlertmanager resolves the incidents of a model that is gone, and otherwise
// leaves them firing for the next follower.
func (a *assignment) leaveAlertmanager() {
	if head := a.Catalog.Head(a.model); !head.Exists() || head.Epoch != a.rows.Epoch {
		a.Alertmanager.Set(a.model, nil, nil)
	}
	a.Alertmanager.Forget(a.model)
}
