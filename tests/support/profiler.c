/* Stands in for Nsight, as the library that NVTX_INJECTION64_PATH names. It prints each range as it ends. */
#define NVTX_NO_IMPL
#include <glib.h>
#include <nvtx3/nvToolsExt.h>

static _Thread_local GQueue names;

static nvtxDomainHandle_t create_domain(const char *name) { return (nvtxDomainHandle_t)name; }

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes) {
  g_queue_push_tail(&names, g_strdup(attributes->message.ascii));
  return (int)names.length - 1;
}

static int pop(nvtxDomainHandle_t domain) {
  g_autofree char *name = g_queue_pop_tail(&names);
  g_assert_nonnull(name);
  g_printerr("[%s: %s]\n", (const char *)domain, name);
  return (int)names.length;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table;
  unsigned size;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size)) return 0;
  *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
  return 1;
}
