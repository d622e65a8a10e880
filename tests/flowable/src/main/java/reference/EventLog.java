package reference;

import java.util.ArrayList;
import java.util.List;

import org.flowable.common.engine.api.delegate.event.AbstractFlowableEventListener;
import org.flowable.common.engine.api.delegate.event.FlowableEntityEvent;
import org.flowable.common.engine.api.delegate.event.FlowableEvent;
import org.springframework.stereotype.Component;

/** A model's event listener, which keeps what it hears until an expression asks for it. */
@Component("eventLog")
public class EventLog extends AbstractFlowableEventListener {
    private final List<String> heard = new ArrayList<>();

    @Override
    public synchronized void onEvent(FlowableEvent event) {
        String entity = event instanceof FlowableEntityEvent about ? about.getEntity().getClass().getSimpleName() : "";
        heard.add((event.getType() + " " + entity.replace("EntityImpl", "")).trim());
    }

    @Override
    public boolean isFailOnException() {
        return true;
    }

    public synchronized String drain() {
        String all = String.join(",", heard);
        heard.clear();
        return all;
    }
}
