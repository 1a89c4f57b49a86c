#include "collector/program/cupti_calls.h"

#include "collector/collector.h"
#include "collector/program/calls.h"
#include "collector/program/kernels.h"
#include "collector/vendor/cupti_library.h"

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
    if (id != CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        calls_context_ends(resource->context);
    } else if (collecting) {
        const CUpti_ModuleResourceData *module = resource->resourceDescriptor;
        kernels_module_loaded(module->pCubin, module->cubinSize);
    }
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data) {
    (void)unused;
    const CUpti_CallbackData *call = data;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else
        calls_observe(&(struct api_call){
            domain == CUPTI_CB_DOMAIN_RUNTIME_API, call->callbackSite == CUPTI_API_ENTER, id,
            call->functionName, &call->symbolName, call->functionParams, call->functionReturnValue,
            call->context, call->correlationId});
}

bool cupti_calls_subscribe(struct run_row *run, struct error *error) {
    static const CUpti_CallbackId resources[] = {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                                 CUPTI_CBID_RESOURCE_MODULE_LOADED};
    CUpti_SubscriberHandle subscriber;
    if (!cupti_load(error))
        return false;
    run->library = cupti.path;
    run->library_version = cupti.version;
    CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (!result)
        result = cupti.cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    for (size_t i = 0; !result && i < COUNT_OF(resources); i++)
        result = cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
    for (size_t i = 0; !result && i < runtime_call_count; i++) /* an older CUPTI lacks some */
        cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, runtime_call_ids[i]);
    if (result)
        cupti_explain(result, error);
    return !result;
}
