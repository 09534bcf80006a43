export const PROJECT_FILE = /^fairlead\.ya?ml$/;
