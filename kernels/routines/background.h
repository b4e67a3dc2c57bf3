/* gpuchangedetect's model of a scene, which docs/detector.md describes. libgpuflow/operations/background.c
 * gives the order of the phases. */
#include "kernels/routines/background-cells.h"
#include "kernels/routines/background-compare.h"
#include "kernels/routines/background-ghosts.h"
#include "kernels/routines/background-learn.h"
#include "kernels/routines/background-light.h"
#include "kernels/routines/background-mask.h"
#include "kernels/routines/background-score.h"
#include "kernels/routines/background-smooth.h"
#include "kernels/routines/background-survey.h"
