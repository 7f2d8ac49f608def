import { createRescue } from '../lib/resource/rescue.ts';
import { servicesFromEnvironment } from '../lib/resource/runtime/services.ts';

export const handler = createRescue(servicesFromEnvironment());
