#pragma once

#include "times.h"

/* Adds a GstStructure to `reports` for each spectrum in a report of peaks. */
void gst_gpuflow_peaks_add(GpuflowReport *report, const GstGpuflowRuler *ruler, GQueue *reports);
