/* HotSpot and V8 are recognised, so that the report can say why their frames are missing. */
#include "runtime/engine.h"

const Engine java_engine = { LANGUAGE_JAVA, .signature = "gHotSpotVMStructs" };
const Engine v8_engine = { LANGUAGE_JAVASCRIPT, .signature = "v8dbg_HeapObjectTag" };
