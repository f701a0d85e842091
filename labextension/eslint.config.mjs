import typescript from 'typescript-eslint';

export default typescript.config(...typescript.configs.recommended, {
  files: ['src/**/*.ts'],
  extends: [typescript.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  // Lumino's signals take a method and its receiver as two arguments.
  rules: { '@typescript-eslint/unbound-method': 'off' }
});
